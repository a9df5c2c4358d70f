package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/hpcclient/command"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/diagnosis"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

const (
	// absentHost shows whether the program leaves out what it does not know.
	absentHost = "hpcpool-no-such-host"
	// shapesShown keeps a long queue from filling the report.
	shapesShown = 10
	tryByHand   = "run it by hand as the controller's account, with %s on standard input, and compare with docs/command-head.md"
)

// exam is what doctor's checks look at.
type exam struct {
	*config.Settings
	client *command.Client
}

func (e exam) suite(settings *config.Settings, _ time.Time) diagnosis.Suite {
	e.Settings = settings
	return diagnosis.Suite{
		Checks: []diagnosis.Check{e.checkProgram},
		Reminders: []diagnosis.Finding{
			diagnosis.About("head-changes", "").Unchecked("drain, resume and remove, which doctor never runs").
				WithMend("drain a node by hand while it has a job, and run this again: it must be busy until the job ends, and then offline and idle"),
		},
	}
}

func (e exam) checkProgram(ctx context.Context) []diagnosis.Finding {
	reads := []diagnosis.Check{e.checkDemand, e.checkNodes}
	found := slices.Concat(diagnosis.SideBySide(reads, func(read diagnosis.Check) []diagnosis.Finding { return read(ctx) })...)
	if warning := e.client.Warning(); warning != "" {
		found = append(found, diagnosis.About("head-processes", "").Warn("%s", warning).WithMend("run any lasting helper as a service of its own"))
	}
	return found
}

func (e exam) checkDemand(ctx context.Context) []diagnosis.Finding {
	about := diagnosis.About("head-demand", "")
	demand, err := e.client.Demand(ctx)
	if err != nil {
		return []diagnosis.Finding{about.Fail("%v", err).WithMend(tryByHand, "{}")}
	}
	found := []diagnosis.Finding{about.OK("it names %s", units.Counted(len(demand), "group"))}
	for _, key := range slices.Sorted(maps.Keys(demand)) {
		found = append(found, diagnosis.About("head-demand", key).OK("%s", describeDemand(demand[key])))
	}
	return found
}

func describeDemand(d hpcclient.Demand) string {
	var parts []string
	for i, total := range []float64{d.Cores, d.Nodes, d.Sockets} {
		if total > 0 {
			parts = append(parts, units.Counted(total, []string{"core", "node", "socket"}[i]))
		}
	}
	for _, job := range d.Jobs[:min(len(d.Jobs), shapesShown)] {
		parts = append(parts, describeJob(job))
	}
	if more := len(d.Jobs) - shapesShown; more > 0 {
		parts = append(parts, units.Counted(more, "more shape"))
	}
	return cmp.Or(strings.Join(parts, "; "), "nothing waits")
}

func describeJob(job hpcclient.Job) string {
	text := units.Counted(job.Count, "job") + " of " + units.Counted(job.Cores, "core")
	if job.GPUs > 0 {
		text += " and " + units.Counted(job.GPUs, "GPU")
	}
	text += " on " + units.Counted(job.Nodes, "node")
	if job.MemoryPerNodeMB > 0 {
		text += fmt.Sprintf(" with %d MB", job.MemoryPerNodeMB)
	}
	if job.Exclusive {
		text += ", exclusive"
	}
	return text
}

func (e exam) checkNodes(ctx context.Context) (found []diagnosis.Finding) {
	about, hosts := diagnosis.About("head-nodes", ""), e.hosts(ctx)
	nodes, err := e.client.Nodes(ctx, append(hosts, absentHost))
	if err != nil {
		found = append(found, about.Fail("%v", err).WithMend(tryByHand, fmt.Sprintf(`{"hosts": [%q]}`, append(hosts, absentHost)[0])))
		if !errors.Is(err, hpcclient.ErrActivityUnknown) {
			return found
		}
	}
	byStatus, listed := map[string][]string{}, 0
	for _, node := range nodes {
		if short, _, _ := strings.Cut(node.Name, "."); strings.EqualFold(short, absentHost) {
			found = append(found, about.Fail("it lists %s, which was made up, so every machine's name would look taken", absentHost).
				WithMend("leave out the hosts on which no worker has started"))
			continue
		}
		status := describeNode(node)
		byStatus[status], listed = append(byStatus[status], node.Name), listed+1
	}
	found = append(found, about.OK("it lists %d of the lender's %s", listed, units.Counted(len(hosts), "machine")))
	for _, status := range slices.Sorted(maps.Keys(byStatus)) {
		found = append(found, about.OK("%s: %s", units.Counted(len(byStatus[status]), "node"), status).Naming(byStatus[status]))
	}
	return found
}

// hosts returns the short names of the lender's machines. The lender's own checks report its error.
func (e exam) hosts(ctx context.Context) (hosts []string) {
	// An adapter is written before the lender is set up, so one that hangs must leave the program its time.
	if deadline, limited := ctx.Deadline(); limited {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	machines, _ := e.Lender.Machines(ctx)
	for _, machine := range machines {
		// The program is given only names that the controller would give it.
		if new(grow.Pool).Objection(&grow.Offer{Host: machine.Host}) == "" {
			short, _, _ := strings.Cut(machine.Host, ".")
			hosts = append(hosts, short)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

func describeNode(node hpcclient.Node) string {
	phase := string(node.Phase)
	if node.Phase == command.UnknownPhase {
		phase = "phase not known"
	}
	return phase + ", " + cmp.Or(string(node.Health), "health not known") + ", " + cmp.Or(string(node.Activity), "activity not known")
}
