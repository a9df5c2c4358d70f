package hpcpack

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/hpcclient/hpcpack"
	"github.com/hpcpool/hpcpool/internal/diagnosis"
)

// What Microsoft's clients and documents attest.
var (
	nodeStates   = []string{"Unknown", "Provisioning", "Offline", "Starting", "Online", "Draining", "Rejected", "Removing", "NotDeployed", "Stopping"}
	nodeHealths  = []string{"OK", "Warning", "Error", "Transitional", "Unapproved"}
	demandFields = []string{"CoresToGrow", "NodesToGrow", "SocketsToGrow"}
)

// hugeDemand is more than any cluster has of anything.
const hugeDemand = 1e7

const unaskedNode = "it answers for a node that was not asked about"

// oddities holds what the client lets pass but does not expect, with the nodes
// or keys that show it.
type oddities map[string][]string

func (o oddities) add(what, name string) { o[what] = append(o[what], name) }

func shapeFindings(about diagnosis.Topic, odd oddities, ifNone string) []diagnosis.Finding {
	// A head that makes up a value for each node must not bury the other findings.
	const mostKinds = 20
	if len(odd) == 0 {
		return []diagnosis.Finding{about.OK("%s", ifNone)}
	}
	var found []diagnosis.Finding
	for _, what := range slices.Sorted(maps.Keys(odd))[:min(len(odd), mostKinds)] {
		found = append(found, about.Warn("unexpected reply: %s", what).Naming(odd[what]).WithMend(reportShape))
	}
	if len(odd) > mostKinds {
		found = append(found, about.Warn("unexpected reply: %d more kinds of oddity", len(odd)-mostKinds).WithMend(reportShape))
	}
	return found
}

// accepted decodes a reply that the client has already found to be of that shape.
func accepted[T any](body []byte) (value T) {
	_ = json.Unmarshal(bytes.TrimPrefix(body, []byte("\uFEFF")), &value)
	return value
}

func demandOddities(body []byte) oddities {
	odd := oddities{}
	decisions := accepted[map[string]map[string]json.RawMessage](body)
	seen := map[string]bool{}
	for _, key := range slices.Sorted(maps.Keys(decisions)) {
		folded := strings.ToLower(key)
		if seen[folded] {
			odd.add("keys differ only in case, and are added up", key)
		}
		seen[folded] = true
		if strings.ContainsAny(key, ",;|") {
			odd.add("a key looks like a list of groups, but is read as one name", key)
		}
		figures := map[string]*float64{}
		for field, value := range decisions[key] {
			if !diagnosis.ContainsFold(demandFields, field) {
				odd.add(fmt.Sprintf("the unknown field %.40q is ignored", field), key)
			}
			figures[strings.ToLower(field)] = accepted[*float64](value)
		}
		for _, field := range demandFields {
			switch figure := figures[strings.ToLower(field)]; {
			case figure == nil:
				odd.add(field+" is missing, and is read as 0", key)
			case *figure < 0:
				odd.add(fmt.Sprintf("%s is %g, and is read as 0", field, *figure), key)
			case *figure > hugeDemand:
				odd.add(fmt.Sprintf("%s is %g, which would grow a pool to its maximum", field, *figure), key)
			}
		}
	}
	return odd
}

func statusOddities(records []hpcpack.StatusRecord) oddities {
	odd := oddities{}
	seen := map[string]bool{}
	for _, r := range records {
		if !diagnosis.ContainsFold(nodeStates, r.NodeState) {
			odd.add(fmt.Sprintf("NodeState is %.40q, so such a node is left alone", r.NodeState), r.Name)
		}
		if r.NodeHealth == "" {
			odd.add("NodeHealth is missing, so no node would ever count as joined", r.Name)
		} else if !diagnosis.ContainsFold(nodeHealths, r.NodeHealth) {
			odd.add(fmt.Sprintf("NodeHealth is %.40q, which counts as neither healthy nor dead", r.NodeHealth), r.Name)
		}
		if r.Groups == nil && !strings.EqualFold(r.NodeState, "Unknown") {
			odd.add("Groups is missing, so no node would ever count as joined", r.Name)
		}
		if strings.Contains(r.Name, ".") {
			odd.add("Name is not a short host name, so it would match no machine", r.Name)
		}
		name := strings.ToUpper(r.Name)
		if seen[name] {
			odd.add("a name is listed twice, and only its first record is read", r.Name)
		}
		seen[name] = true
	}
	return odd
}

// compare notes how an answer by exact name differs from the listed names that were asked about.
func (o oddities) compare(asked, answered []string) {
	for _, name := range asked {
		if !diagnosis.ContainsFold(answered, name) {
			o.add("it leaves out a node that the whole list had a moment before", name)
		}
	}
	for _, name := range answered {
		if !diagnosis.ContainsFold(asked, name) {
			o.add(unaskedNode, name)
		}
	}
}
