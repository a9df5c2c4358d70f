package head

import (
	"unicode/utf8"

	"github.com/hpcpool/hpcpool/internal/lab/world"
)

const maxGroupName = 64

// operation is a change that a route makes to each node of a batch.
type operation struct {
	allowed func(*node) bool
	strict  bool        // the wrong state is an error, whatever the quirks
	judge   func(*node) // sees every attempt, even one that is refused
	apply   func(*node)
}

// operate refuses a batch whole, or applies op to the nodes that allow it.
func (h *Head) operate(r request, op operation) reply {
	nodes, unknown := h.lookUp(r.NodeNames)
	var misfit *node
	for _, n := range nodes {
		if n.foreign {
			h.world.Violate(world.ChangedForeignNode, "%s named %s", r.route, n.name)
		}
		if op.judge != nil {
			op.judge(n)
		}
		if misfit == nil && !op.allowed(n) {
			misfit = n
		}
	}
	if len(nodes) == 0 || len(unknown) > 0 && h.Quirks.UnknownNamesFailBatch {
		return noSuchNode(unknown[0])
	}
	if misfit != nil && (op.strict || h.Quirks.WrongStateIsError) {
		return refusal("The operation is not valid for node %s in state %s.", misfit.name, h.shownState(misfit))
	}
	accepted := make([]string, len(nodes))
	for i, n := range nodes {
		if op.allowed(n) {
			op.apply(n)
		}
		accepted[i] = n.name
		if h.Quirks.RepliesOperationIDs {
			accepted[i] = world.NewUUID().String()
		}
	}
	return success(accepted)
}

func (h *Head) assignTemplate(r request) reply {
	template := find(templates, r.TemplateName)
	if template == "" {
		return refusal("The node template %s does not exist.", r.TemplateName)
	}
	return h.operate(r, operation{
		allowed: func(n *node) bool { return !n.frozen() && (n.state == Unknown || n.state == Offline) },
		judge: func(n *node) {
			if n.template != "" {
				h.world.Violate(world.TemplateRepeated, "%s was %s and already had %q", n.name, n.state, n.template)
			}
		},
		apply: func(n *node) { h.provision(n, template) },
	})
}

func (h *Head) bringOnline(r request) reply {
	return h.operate(r, operation{
		allowed: func(n *node) bool {
			return !n.frozen() && (h.shownState(n) == Offline || n.state == Draining && h.Quirks.OnlineWhileDraining)
		},
		apply: func(n *node) { h.enter(n, Starting) },
	})
}

func (h *Head) takeOffline(r request) reply {
	return h.operate(r, operation{
		allowed: func(n *node) bool { return !n.frozen() && n.state == Online },
		apply:   func(n *node) { h.enter(n, Draining) },
	})
}

// remove works on a frozen node too: it is how administrators clear stuck ones.
func (h *Head) remove(r request) reply {
	return h.operate(r, operation{
		allowed: func(n *node) bool {
			state := h.shownState(n)
			return !h.Quirks.RemoveOnlineRefused || state == Offline || state == Unknown || state == Removing
		},
		strict: true,
		judge: func(n *node) {
			if n.busy() {
				h.world.Violate(world.RemovedUnderJob, "%s was running job %d", n.name, n.jobs[0].ID)
			}
		},
		apply: func(n *node) {
			if n.state != Removing {
				h.enter(n, Removing)
				h.loseJobs(n)
			}
		},
	})
}

func (h *Head) addToGroup(r request) reply {
	group := find(h.groups, r.PathValue("group"))
	if group == "" {
		return noSuchGroup(r.PathValue("group"))
	}
	return h.operate(r, operation{
		allowed: func(n *node) bool { return !h.Quirks.GroupsOnlyOffline || h.shownState(n) == Offline },
		apply:   func(n *node) { h.join(n, group) },
	})
}

func (h *Head) createGroup(r request) reply {
	switch {
	case r.Name == "" || utf8.RuneCountInString(r.Name) > maxGroupName:
		return refusal("A node group's name must have 1 to %d characters.", maxGroupName)
	case find(h.groups, r.Name) != "" && !h.Quirks.GroupCreatedTwice:
		return refusal("The node group %s already exists.", r.Name)
	}
	return success(h.ensureGroup(r.Name))
}

func (h *Head) ensureGroup(name string) string {
	if existing := find(h.groups, name); existing != "" {
		return existing
	}
	h.groups = append(h.groups, name)
	return name
}
