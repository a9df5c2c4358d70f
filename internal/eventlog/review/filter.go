package review

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/eventlog"
)

// Filter chooses lines. An empty list allows any.
type Filter struct {
	Nodes, Pools []string
	Reasons      []heartbeat.Reason
	Range
}

// Match reports whether the line passes every part of the filter. Lines
// of activity would drown the rest, so they pass only if their reason is asked for.
func (f Filter) Match(line eventlog.Line) bool {
	return (line.Event != grow.Activity || len(f.Reasons) > 0) && f.contains(line.Time.Time) && f.matchSubject(line) && f.matchReason(line)
}

func (f Filter) matchSubject(line eventlog.Line) bool {
	return anyOf(f.Nodes, func(name string) bool { return isAbout(line, name) }) &&
		anyOf(f.Pools, func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), line.Pool) })
}

func (f Filter) matchReason(line eventlog.Line) bool {
	return len(f.Reasons) == 0 || slices.Contains(f.Reasons, line.Reason)
}

func anyOf(names []string, match func(string) bool) bool {
	return len(names) == 0 || slices.ContainsFunc(names, match)
}

// headNameLength is where HPC Pack cuts a name.
const headNameLength = 15

// isAbout takes a name as Mesos, the head or a person would spell it. It tells
// hosts that share a name on the head apart as far as the name given does.
func isAbout(line eventlog.Line, name string) bool {
	short, domain := splitHost(strings.TrimSpace(name))
	hostShort, hostDomain := splitHost(line.Host)
	switch {
	case short == "":
		return false
	case domain != "" && hostDomain != "":
		return strings.EqualFold(short, hostShort) && strings.EqualFold(domain, hostDomain)
	case line.Host == "":
		return strings.EqualFold(short, line.Node) || strings.EqualFold(cutName(short), line.Node)
	}
	return strings.EqualFold(short, hostShort) || strings.EqualFold(short, cutName(hostShort)) || strings.EqualFold(short, line.Node)
}

func splitHost(host string) (short, domain string) {
	short, domain, _ = strings.Cut(strings.TrimSuffix(host, "."), ".")
	return short, domain
}

func cutName(short string) string { return short[:min(len(short), headNameLength)] }

// ParseReason finds a reason in any case, with spaces or underscores for hyphens.
func ParseReason(text string) (heartbeat.Reason, error) {
	name := strings.NewReplacer("_", "-", " ", "-").Replace(strings.ToLower(strings.TrimSpace(text)))
	if eventlog.Meaning(heartbeat.Reason(name)) != "" {
		return heartbeat.Reason(name), nil
	}
	var near, all []string
	for _, known := range eventlog.Reasons() {
		reason := string(known.Reason)
		all = append(all, reason)
		if len(name) > 2 && strings.Contains(reason, name) || levenshtein.ComputeDistance(name, reason) <= 2 {
			near = append(near, reason)
		}
	}
	if len(near) > 0 {
		return "", fmt.Errorf("%q is no reason: did you mean %s?", text, strings.Join(near, " or "))
	}
	slices.Sort(all)
	return "", fmt.Errorf("%.60q is no reason: use one of %s", text, strings.Join(all, ", "))
}
