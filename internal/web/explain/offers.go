package explain

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// declinedAs words the reasons whose names do not read well after a number.
var declinedAs = map[heartbeat.Reason]string{
	grow.ReasonConstraint: "failing a constraint", grow.ReasonHasGPUs: "with GPUs", grow.ReasonBadHostName: "with a bad host name",
	grow.ReasonSizeUnknown: "of unknown size", grow.ReasonNameCollision: "with a name in use", grow.ReasonNameUnchecked: "with a name not yet checked",
	grow.ReasonMaintenance: "due for maintenance", grow.ReasonAtMaximum: "because the pool is full", grow.ReasonNotEnough: "not enough together",
	grow.ReasonEntryKept: "with an entry that must stay", grow.ReasonTainted: "with a taint",
	grow.ReasonUnschedulable: "cordoned or not ready", grow.ReasonLaunchRefused: "while launches are refused",
	grow.ReasonReclaimed: "named by a reclaim",
	grow.ReasonFitsNoJob: "fitting no job", grow.ReasonNotNeeded: "not needed at the time", grow.ReasonDryRun: "for the dry run",
}

// Declined writes "12 not whole, 3 wrong os, 1 quarantined until 14:05", with times in the zone of now.
func Declined(refusals []grow.Refusal, now time.Time) string {
	parts := make([]string, len(refusals))
	for i, refusal := range refusals {
		parts[i] = some(refusal.Count, cmp.Or(declinedAs[refusal.Reason], spaced(refusal.Reason)))
		if refusal.Until.After(now) && refusal.Count > 1 {
			parts[i] += " (the first until " + Clock(refusal.Until, now) + ")"
		} else if refusal.Until.After(now) {
			parts[i] += " until " + Clock(refusal.Until, now)
		}
	}
	return strings.Join(parts, ", ")
}

func (v View) describeOffers(s *Section, p grow.PoolStatus) {
	for _, rival := range p.Rivals {
		if rival.Unsure > 0 {
			s.fact("Pool %s holds %s that may match", rival.Pool, units.Counted(rival.Nodes, "machine"))
		} else {
			s.fact("Pool %s holds %s", rival.Pool, units.Counted(rival.Nodes, "matching machine"))
		}
		if p.Blocked == "" {
			s.remedy(names{pool: rival.Pool}.fill("'hpcpool reclaim --pool POOL' frees some. A higher --priority gets them first, and takes them for a minimum or a lease."))
		}
	}
	if len(p.Refusals) == 0 {
		if p.Blocked == "" {
			s.fact("No offers have come since %s, but for any that were taken or are being gathered", v.ago(p.WantingSince))
		}
		if p.Blocked == "" && len(p.Rivals) == 0 {
			s.remedy(v.remedy(noOffers, names{}))
		}
		return
	}
	s.fact("Machines declined since %s: %s", v.ago(p.WantingSince), Declined(p.Refusals, v.Time))
	for _, refusal := range p.Refusals {
		if refusal.Reason == grow.ReasonNotNeeded {
			continue
		}
		about, others := names{pool: p.Name, host: refusal.Example}, ""
		if refusal.Count > 1 {
			others = fmt.Sprintf(" and %d more", refusal.Count-1)
		}
		s.fact("%.253s%s: %s", refusal.Example, others, meaning(refusal.Reason))
		// While the pool takes no offer at all, better machines would change nothing.
		if p.Blocked == "" || refusal.Reason == grow.ReasonQuarantined {
			s.remedy(v.remedy(refusal.Reason, about))
		}
	}
}
