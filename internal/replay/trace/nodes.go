package trace

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
)

var (
	tresNodes = regexp.MustCompile(`(?:^|,)node=(\d+k?)(?:,|$)`)
	// hostPattern is one item of a list such as cn[01-04,07],gpu1.
	hostPattern = regexp.MustCompile(`(?:[^,\[ ]|\[[^\]]*\])+`)
	hostRanges  = regexp.MustCompile(`\[([^\]]*)\]`)
)

// nodes reads a count, sacct's list of resources, or a list of hosts. It gives 0 if the cell does not say.
func (t *table) nodes(cell string) (int32, error) {
	var count float64
	var err error
	switch cell = strings.ToLower(cell); {
	case isBlank(cell), cell == "none assigned":
	case strings.HasSuffix(cell, "+"):
		err = errUnreadable
	case strings.Contains(cell, "="):
		if found := tresNodes.FindStringSubmatch(cell); found != nil {
			count, err = t.count(found[1])
		}
	case cell[0] >= 'a' && cell[0] <= 'z':
		count = countHosts(cell)
	default:
		count, err = t.count(cell)
	}
	switch {
	case errors.Is(err, errMissing):
		return 0, nil
	case err == nil && !(count >= 0 && count <= maxCores):
		return 0, errUnreadable
	}
	return int32(math.Ceil(count)), err
}

func countHosts(list string) (total float64) {
	for _, pattern := range hostPattern.FindAllString(list, -1) {
		hosts := 1.0
		for _, ranges := range hostRanges.FindAllStringSubmatch(pattern, -1) {
			numbers := 0.0
			for span := range strings.SplitSeq(ranges[1], ",") {
				from, to, _ := strings.Cut(span, "-")
				// A single number has no end, and counts as one.
				first, _ := strconv.ParseFloat(from, 64)
				last, _ := strconv.ParseFloat(to, 64)
				numbers += max(last-first, 0) + 1
			}
			hosts *= numbers
		}
		total += hosts
	}
	return total
}
