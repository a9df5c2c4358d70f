package batch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/units"
)

const (
	// quietWait is a wait for machines that needs no explaining.
	quietWait       = 2 * time.Second
	explainInterval = 30 * time.Second
)

// explain says what the run is waiting for, when that is news.
func (m *market) explain() {
	if !m.asking || time.Since(m.waitingSince) < quietWait || time.Since(m.explainedAt) < explainInterval {
		return
	}
	if missing := m.missing(); missing != m.explanation && missing != "" {
		m.explainedAt, m.explanation = time.Now(), missing
		m.console.notef("%s", missing)
	}
}

// missing describes the wait for machines, or is empty if there is none.
func (m *market) missing() string {
	switch {
	case m.wanted() == 0:
		return ""
	case m.lost != nil:
		return "waiting for Mesos: " + m.lost.Error()
	case !m.subscribed():
		return "waiting for Mesos to answer"
	}
	hosts := map[heartbeat.Reason][]string{}
	for _, refused := range m.refused {
		hosts[refused.why] = append(hosts[refused.why], refused.host)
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
		causes = append(causes, where+": "+m.meaning(why))
	}
	if len(causes) == 0 {
		causes = []string{"Mesos offers nothing more to the role " + strings.Join(m.job.Mesos.Roles, ", ")}
	}
	return fmt.Sprintf("waiting to place %s (%s): %s", count(m.wanted(), "rank"), m.job.describeShare(), strings.Join(causes, "; "))
}

func (m *market) meaning(why heartbeat.Reason) string {
	switch why {
	case lacksCPUs:
		return "too few free CPUs"
	case lacksMemory:
		return "too little free memory"
	case lacksGPUs:
		return "too few free GPUs"
	case machineLimit:
		return "it runs as many ranks as one machine may"
	case "constraint":
		return "the machine fails a --constraint"
	case sizeUnknown:
		if m.sizesErr != nil {
			return fmt.Sprintf("the machine has no cores attribute, and its size is unknown (%v)", m.sizesErr)
		}
	}
	for _, reason := range grow.Reasons() {
		if reason.Reason == why {
			return reason.Meaning
		}
	}
	return string(why)
}

func (j *Job) describeShare() string {
	text := fmt.Sprintf("%g CPU, %s", j.Share.CPUs, units.FormatSize(int64(j.Share.MemoryMB)*units.MB))
	if j.Share.GPUs > 0 {
		text += fmt.Sprintf(", %g GPU", j.Share.GPUs)
	}
	if j.WholeNode {
		return text + " each, on whole machines"
	}
	return text + " each"
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
