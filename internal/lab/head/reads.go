package head

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

type statusRecord struct {
	Name         string
	NodeState    NodeState
	NodeHealth   Health
	Groups       []string
	NodeTemplate *string
}

type idleRecord struct {
	NodeName   string
	TimeStamp  string
	ServerName json.RawMessage
}

// lookUp finds nodes by their exact names, in any case, each once.
func (h *Head) lookUp(names []string) (known []*node, unknown []string) {
	seen := make(map[*node]bool, len(names))
	for _, name := range names {
		if n := h.nodes[strings.ToUpper(name)]; n == nil {
			unknown = append(unknown, name)
		} else if !seen[n] {
			seen[n] = true
			known = append(known, n)
		}
	}
	return known, unknown
}

func noSuchNode(name string) reply { return refusal("The node %s does not exist.", name) }

func noSuchGroup(name string) reply { return refusal("The node group %s does not exist.", name) }

func (h *Head) inGroup(r request, answer func([]*node) reply) reply {
	nodes := h.nodesInOrder()
	if group := r.URL.Query().Get("nodeGroup"); group != "" {
		if find(h.groups, group) == "" {
			return noSuchGroup(group)
		}
		nodes = slices.DeleteFunc(nodes, func(n *node) bool { return find(n.groups, group) == "" })
	}
	return answer(nodes)
}

func (h *Head) listNodes(r request) reply { return h.inGroup(r, identitiesOf) }

func identitiesOf(nodes []*node) reply {
	list := make([]map[string]string, len(nodes))
	for i, n := range nodes {
		list[i] = map[string]string{"Id": n.id, "Name": n.name}
	}
	return success(list)
}

func (h *Head) listStatus(r request) reply { return h.inGroup(r, h.statusOf) }

func (h *Head) exactStatus(r request) reply {
	if h.Quirks.NoGetExact {
		return failure(http.StatusNotFound, "No HTTP resource was found that matches the request URI.")
	}
	nodes, _ := h.lookUp(r.NodeNames)
	return h.statusOf(nodes)
}

func (h *Head) statusOf(nodes []*node) reply {
	records, now := make([]statusRecord, len(nodes)), time.Now()
	for i, n := range nodes {
		h.longestUnread, n.readAt = max(h.longestUnread, n.unreadFor(now)), now
		records[i] = statusRecord{n.name, h.shownState(n), h.health(n), n.groups, nil}
		if n.template != "" || h.Quirks.EmptyTemplate {
			records[i].NodeTemplate = new(n.template)
		}
	}
	return success(records)
}

func (n *node) unreadFor(now time.Time) time.Duration { return now.Sub(cmp.Or(n.readAt, now)) }

// LongestUnread is the longest wait for a node's next read since TimeReads. It includes the waits that go on.
func (h *Head) LongestUnread() time.Duration {
	longest, now := h.longestUnread, time.Now()
	for _, n := range h.nodes {
		longest = max(longest, n.unreadFor(now))
	}
	return longest
}

// TimeReads forgets the waits that are over.
func (h *Head) TimeReads() { h.longestUnread = 0 }

func (h *Head) checkIdle(r request) reply {
	nodes, unknown := h.lookUp(r.NodeNames)
	if len(unknown) > 0 && h.Quirks.UnknownNamesFailBatch {
		return noSuchNode(unknown[0])
	}
	now := time.Now().UTC()
	record := idleRecord{TimeStamp: now.Format("2006-01-02T15:04:05.0000000Z"), ServerName: json.RawMessage(`"` + serverName + `"`)}
	if h.Quirks.OddIdleFields {
		record = idleRecord{TimeStamp: fmt.Sprintf("/Date(%d)/", now.UnixMilli()), ServerName: json.RawMessage("1.0")}
	}
	records := []idleRecord{}
	for _, n := range nodes {
		if h.listedIdle(n) {
			record.NodeName = n.name
			records = append(records, record)
		}
	}
	return success(records)
}

func (h *Head) listedIdle(n *node) bool {
	state := h.shownState(n)
	inService := state == Starting || state == Online || state == Draining
	return len(n.jobs) == 0 && (inService || !h.Quirks.IdleOmitsOffline) && (h.health(n) != Error || h.Quirks.IdleListsError)
}

func (h *Head) listGroups(r request) reply {
	wanted := strings.ToLower(r.URL.Query().Get("nodeGroupName"))
	groups := []string{}
	for _, group := range h.groups {
		name := strings.ToLower(group)
		if wanted == "" || name == wanted || h.Quirks.GroupFilterSubstring && strings.Contains(name, wanted) {
			groups = append(groups, group)
		}
	}
	return success(groups)
}
