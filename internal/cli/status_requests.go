package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/text/plain"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

const mostRequestsShown = 8

func (v *statusView) leases() {
	var rows []statusRow
	for _, l := range v.status.Leases {
		row := statusRow{cells: []string{
			l.Name, l.Pool, string(l.State), fmt.Sprintf("%d/%d", len(l.Hosts), l.Nodes), v.clock(l.From), v.end(l.Until), l.Group, units.Some(l.Hosts),
		}}
		if l.State == grow.LeaseShort {
			row.colour = plain.Yellow
		}
		if l.State != grow.LeaseEnded || v.all {
			rows = append(rows, row)
		}
	}
	v.table("LEASE POOL STATE READY FROM UNTIL GROUP HOSTS", rows, mostRequestsShown, "leases")
}

func (v *statusView) reclaims() {
	var rows []statusRow
	for _, r := range v.status.Reclaims {
		row := statusRow{cells: []string{
			fmt.Sprint(r.ID), cmp.Or(r.Pool, "any"), string(r.Outlook), fmt.Sprintf("%d/%d", r.Returned, r.Nodes), v.clock(r.By), v.end(r.Until), "",
		}}
		if r.MaxNodes != nil {
			row.cells[6] = fmt.Sprint(*r.MaxNodes)
		}
		if r.Force {
			row.cells[4] += ", by force"
		}
		if slices.Contains([]grow.Outlook{grow.AtRisk, grow.Overdue}, r.Outlook) {
			row.colour = plain.Yellow
		}
		rows = append(rows, row)
	}
	v.table("RECLAIM POOL OUTLOOK BACK BY UNTIL MAX-NODES", rows, mostRequestsShown, "reclaims")
}

func (v *statusView) end(until time.Time) string {
	if until.IsZero() {
		return "no end"
	}
	return v.clock(until)
}

// alone is the text of tables that follow nothing else, or a line that says that there are none.
func (v *statusView) alone(none string) string {
	return cmp.Or(strings.TrimPrefix(v.String(), "\n"), none+"\n")
}
