package slurm

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

type licenseRecord struct {
	Name string `json:"LicenseName"`
	Free number `json:"Free"`
}

func (l licenseRecord) admit() (bool, error) { return l.Name != "", nil }

// freeLicenses are by name. Slurm blames licenses only once they are all in
// use, so in an empty partition every job that needs one seems to wait for nodes.
type freeLicenses map[string]int

// freeLicenses is empty if the list cannot be read, which leaves Slurm's own reason to go by.
func (c *Client) freeLicenses(ctx context.Context, jobs []jobRecord) freeLicenses {
	free := freeLicenses{}
	if slices.ContainsFunc(jobs, func(j jobRecord) bool { return j.pending() && j.Licenses != "" }) {
		licenses, _ := c.licenses.readWhole(ctx, c)
		for _, l := range licenses {
			free[l.Name] = l.Free.count()
		}
	}
	return free
}

// licenseForm is one item of a request like solver:2,mesher@server.
var licenseForm = regexp.MustCompile(`([^,;|:*]+)(?:[:*](\d{1,9}))?`)

// take hands out licenses to as many of that many jobs as it can, and says how many those are.
func (free freeLicenses) take(request string, jobs int) (licensed int) {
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
