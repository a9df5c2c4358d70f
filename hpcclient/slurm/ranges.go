package slurm

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// mostHosts is beyond any cluster that Slurm can run.
const mostHosts = 1 << 17

var (
	rangeForm = regexp.MustCompile(`^(\d{1,9})(?:-(\d{1,9})(?::(\d{1,9}))?)?$`)
	// hostItem is one item of a host list. Commas between brackets are its own.
	hostItem = regexp.MustCompile(`(?:[^,\[]|\[[^\]]*\]?)+`)
)

// span is a range like 7, 01-12 or 0-20:4.
type span struct{ first, last, step, width int }

func parseSpan(text string) (span, bool) {
	parts := rangeForm.FindStringSubmatch(text)
	if parts == nil {
		return span{}, false
	}
	// They have nine digits at most.
	first, _ := strconv.Atoi(parts[1])
	last, _ := strconv.Atoi(cmp.Or(parts[2], parts[1]))
	step, _ := strconv.Atoi(cmp.Or(parts[3], "1"))
	return span{first: first, last: last, step: step, width: len(parts[1])}, last >= first && step > 0
}

func (s span) length() int { return (s.last-s.first)/s.step + 1 }

// countTasks counts the tasks in a list like 1,3,10-20:2%4. Slurm cuts a long
// list and ends it with "...", and then the count is the least that there are.
func countTasks(list string) (count int, ok bool) {
	list, _, _ = strings.Cut(list, "%")
	list, isCut := strings.CutSuffix(list, "...")
	items := strings.Split(list, ",")
	if isCut {
		items[len(items)-1] = "0"
	}
	for _, item := range items {
		s, ok := parseSpan(item)
		if !ok {
			return 0, false
		}
		count = sum(count, s.length())
	}
	return count, true
}

// hasTask takes a list that was cut short to have every task.
func hasTask(list string, task int) bool {
	list, _, _ = strings.Cut(list, "%")
	return strings.HasSuffix(list, "...") || slices.ContainsFunc(strings.Split(list, ","), func(item string) bool {
		s, ok := parseSpan(item)
		return ok && s.first <= task && task <= s.last && (task-s.first)%s.step == 0
	})
}

// expandHosts spells out a list like head,rack[1-2]n[01-16,20].
func expandHosts(list string) ([]string, error) {
	if list != "" && !strings.ContainsAny(list, ",[") {
		// So are the lists of most jobs.
		return []string{list}, nil
	}
	var hosts []string
	for _, item := range hostItem.FindAllString(list, -1) {
		names, ok := expandItem(item, mostHosts-len(hosts))
		if !ok {
			return nil, fmt.Errorf("%s is not a list of at most %d hosts", quote(list), mostHosts)
		}
		hosts = append(hosts, names...)
	}
	return hosts, nil
}

func expandItem(item string, room int) (names []string, ok bool) {
	prefix, rest, hasRanges := strings.Cut(item, "[")
	if !hasRanges {
		return []string{item}, room > 0
	}
	ranges, rest, closed := strings.Cut(rest, "]")
	if !closed || len(prefix) > longestName || strings.Count(rest, "[") > 4 {
		return nil, false
	}
	endings, ok := expandItem(rest, room)
	if !ok || len(endings[0]) > longestName {
		return nil, false
	}
	for text := range strings.SplitSeq(ranges, ",") {
		s, ok := parseSpan(text)
		if !ok || product(s.length(), len(endings)) > room-len(names) {
			return nil, false
		}
		for n := s.first; n <= s.last; n += s.step {
			for _, ending := range endings {
				names = append(names, fmt.Sprintf("%s%0*d%s", prefix, s.width, n, ending))
			}
		}
	}
	return names, true
}
