package slurm

import (
	"context"
)

// Survey is what slurmrestd and the token tell about a cluster, for a diagnosis.
type Survey struct {
	// User is the token's own claim.
	User string

	// Release is like 22.05.8, and APIVersion like v0.0.38.
	Release, APIVersion string
	// NeedsScontrol is set if that version cannot change nodes.
	NeedsScontrol bool
	// PartitionOpen says of every partition, by name, whether it starts jobs.
	PartitionOpen map[string]bool
}

// Survey reads the token and the partitions, and changes nothing.
// With an error, it returns what it had learnt until then.
func (c *Client) Survey(ctx context.Context) (Survey, error) {
	t, err := c.token()
	if err != nil {
		return Survey{}, err
	}
	survey := Survey{User: t.user}
	used, err := c.findAPI(ctx)
	if err != nil {
		return survey, err
	}
	survey.Release, survey.APIVersion, survey.NeedsScontrol = used.release, used.version.String(), !used.version.changesNodes()
	partitions, err := c.partitions.readWhole(ctx, c)
	if err != nil {
		return survey, err
	}
	survey.PartitionOpen = make(map[string]bool, len(partitions))
	for _, p := range partitions {
		survey.PartitionOpen[p.Name] = !p.closed()
	}
	return survey, nil
}
