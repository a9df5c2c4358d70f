package slurm

import (
	"context"
	"slices"

	"github.com/hpcpool/hpcpool/hpcclient"
)

type licenseRecord struct {
	Name string `json:"LicenseName"`
	Free number `json:"Free"`
}

func (l licenseRecord) admit() (bool, error) { return l.Name != "", nil }

// freeLicenses is empty if the list cannot be read, which leaves Slurm's own reason to go by. Slurm
// blames licenses only once they are all in use, so in an empty partition every job seems to wait for nodes.
func (c *Client) freeLicenses(ctx context.Context, jobs []jobRecord) hpcclient.Licenses {
	if !slices.ContainsFunc(jobs, func(j jobRecord) bool { return j.pending() && j.Licenses != "" }) {
		return nil
	}
	licenses, _ := c.licenses.readWhole(ctx, c)
	free := hpcclient.Licenses{}
	for _, l := range licenses {
		free[l.Name] = l.Free.count()
	}
	return free
}
