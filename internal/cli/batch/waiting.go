package batch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

const (
	// quietWait is a wait for machines that needs no explaining.
	quietWait       = 2 * time.Second
	explainInterval = 30 * time.Second
)

// refusal is a machine's last offer, and why it was of no use.
type refusal struct {
	framework.Offer
	why heartbeat.Reason
}

// explain says what the run is waiting for, when that is news.
func (m *offerMatcher) explain() {
	if !m.asking || time.Since(m.waitingSince) < quietWait || time.Since(m.explainedAt) < explainInterval {
		return
	}
	if missing := m.missing(); missing != m.explanation && missing != "" {
		m.explainedAt, m.explanation = time.Now(), missing
		m.console.notef("%s", missing)
	}
}

// missing describes the wait for machines, or is empty if there is none.
func (m *offerMatcher) missing() string {
	switch {
	case m.wanted() == 0:
		return ""
	case m.lost != nil:
		return "waiting for Mesos: " + m.lost.Error()
	case !m.subscribed():
		return "waiting for Mesos to answer"
	}
	hosts, most := map[heartbeat.Reason][]string{}, map[heartbeat.Reason]framework.Resources{}
	for _, refused := range m.refused {
		hosts[refused.why] = append(hosts[refused.why], refused.Host)
		free := most[refused.why]
		most[refused.why] = framework.Resources{CPUs: max(free.CPUs, refused.Resources.CPUs), MemoryMB: max(free.MemoryMB, refused.Resources.MemoryMB), GPUs: max(free.GPUs, refused.Resources.GPUs)}
	}
	var causes []string
	if slots := cmp.Or(m.heldSlots(), m.lastHeld); slots > 0 {
		causes = append(causes, fmt.Sprintf("there is room for only %d, and MPI needs all at once", slots))
	}
	for _, why := range slices.Sorted(maps.Keys(hosts)) {
		where := slices.Min(hosts[why])
		if others := len(hosts[why]) - 1; others > 0 {
			where += fmt.Sprintf(" and %d more", others)
		}
		causes = append(causes, where+": "+m.meaning(why, most[why]))
	}
	if len(causes) == 0 {
		causes = []string{"Mesos offers nothing more to the role " + strings.Join(m.job.Mesos.Roles, ", ")}
	}
	return fmt.Sprintf("waiting to place %s (%s): %s", units.Counted(m.wanted(), "rank"), m.job.describeShare(), strings.Join(causes, "; "))
}

// meaning is given the most that any machine refused for this reason had free.
func (m *offerMatcher) meaning(why heartbeat.Reason, most framework.Resources) string {
	switch why {
	case lacksCPUs:
		return fmt.Sprintf("too few free CPUs (%.6g at most)", most.CPUs)
	case lacksMemory:
		return fmt.Sprintf("too little free memory (%s at most)", megabytes(most.MemoryMB))
	case lacksGPUs:
		return fmt.Sprintf("too few free GPUs (%g at most)", most.GPUs)
	case machineLimit:
		return "it has had as many ranks as --per-machine or --whole-node allows"
	case grow.ReasonConstraint:
		return "the machine fails a --constraint"
	case grow.ReasonSizeUnknown:
		if m.sizesErr != nil {
			return fmt.Sprintf("the machine has no cores attribute, and its size is unknown (%v)", m.sizesErr)
		}
	}
	return cmp.Or(eventlog.Meaning(why), string(why))
}

func (j *Job) describeShare() string {
	text := fmt.Sprintf("%g CPU, %s", j.Share.CPUs, megabytes(j.Share.MemoryMB))
	if j.Share.GPUs > 0 {
		text += fmt.Sprintf(", %g GPU", j.Share.GPUs)
	}
	if j.WholeNode {
		return text + " each, on whole machines"
	}
	return text + " each"
}

func megabytes(amount float64) string { return units.FormatSize(int64(amount) * units.MB) }
