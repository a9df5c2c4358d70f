package hpcclient

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

// Licenses counts those that are free, by name. One that is not listed limits nothing.
type Licenses map[string]int

var licenseForm = regexp.MustCompile(`([^,;|:*]+)(?:[:*](\d{1,9}))?`)

// Take hands out licenses to as many of that many jobs as it can, and says how many those
// are. Each job's request is like solver:2,mesher@server, or a choice of such with | between them.
func (free Licenses) Take(request string, jobs int) (licensed int) {
	for choice := range strings.SplitSeq(request, "|") {
		wanted, served := map[string]int{}, jobs-licensed
		for _, item := range licenseForm.FindAllStringSubmatch(choice, -1) {
			// It has nine digits at most.
			count, _ := strconv.Atoi(cmp.Or(item[2], "1"))
			if _, known := free[item[1]]; known && count > 0 {
				wanted[item[1]] += count
				served = min(served, free[item[1]]/wanted[item[1]])
			}
		}
		for name, count := range wanted {
			free[name] -= served * count
		}
		licensed += served
	}
	return licensed
}
