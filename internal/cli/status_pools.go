package cli

import (
	"fmt"
	"strings"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/text/plain"
	"github.com/hpcpool/hpcpool/internal/text/units"
	"github.com/hpcpool/hpcpool/internal/web/api"
	"github.com/hpcpool/hpcpool/internal/web/explain"
)

func (v *statusView) pools() {
	capacity := func(c grow.Capacity) string {
		if c.Nodes == 0 {
			return ""
		}
		return fmt.Sprintf("%d (%s)", c.Nodes, units.Counted(c.Cores, "core"))
	}
	var rows []statusRow
	for _, p := range v.status.Pools {
		demand := explain.Amount(p.Demand)
		if !v.status.Head.DemandKnown {
			demand = "not known"
		}
		rows = append(rows, statusRow{nil, []string{p.Name, demand, capacity(p.Held), capacity(p.Arriving), capacity(p.Busy), capacity(p.Idle), limitsInShort(p.Limits)}})
	}
	v.table("POOL DEMAND HELD ARRIVING BUSY IDLE LIMITS", rows, len(rows), "pools")
	if most := v.status.MaxTotalNodes; most != nil {
		v.line(nil, "All pools together hold at most "+units.Counted(*most, "node")+".")
	}
	for _, p := range v.status.Pools {
		if notes := v.poolNotes(p); len(notes) > 0 {
			v.line(plain.Yellow, fmt.Sprintf("%s: %s", p.Name, strings.Join(notes, "; ")))
		}
	}
}

func limitsInShort(limits api.Limits) string {
	var parts []string
	if limits.MinNodes > 0 {
		parts = append(parts, fmt.Sprintf("min %d", limits.MinNodes))
	}
	if limits.MaxNodes != nil {
		parts = append(parts, fmt.Sprintf("max %d", *limits.MaxNodes))
	}
	if limits.MaxCores != nil {
		parts = append(parts, "max "+units.Counted(*limits.MaxCores, "core"))
	}
	if limits.SpareNodes > 0 {
		parts = append(parts, fmt.Sprintf("%d spare", limits.SpareNodes))
	}
	if limits.Window != "" {
		parts = append(parts, "window "+limits.Window)
	}
	return strings.Join(parts, ", ")
}

func (v *statusView) poolNotes(p api.Pool) (notes []string) {
	note := func(holds bool, text string) {
		if holds {
			notes = append(notes, text)
		}
	}
	note(p.Removed, "no longer configured")
	note(p.Paused && p.PausedUntil.IsZero(), "paused")
	note(p.Paused && !p.PausedUntil.IsZero(), "paused until "+v.clock(p.PausedUntil))
	note(p.OnlyBorrowing, "nodes go back as usual")
	note(p.Recycling, "being recycled")
	note(p.Outdated > 0 && !p.Recycling, units.Counted(p.Outdated, "node")+" with an older setup; see 'hpcpool recycle --help'")
	note(p.Braked, "health brake on")
	note(p.Probing, "trying one setup at a time")
	for _, ignored := range p.Ignored {
		notes = append(notes, units.Counted(ignored.Count, "job")+" "+ignored.Cause)
	}
	if p.WantingSince.IsZero() {
		return notes
	}
	notes = append(notes, "short of machines for "+units.Span(v.status.Time.Sub(p.WantingSince)))
	note(p.Blocked != "" && !p.Paused, "blocked ("+string(p.Blocked)+")")
	note(len(p.Refusals) > 0, "declined "+explain.Declined(p.Refusals, v.status.Time.Local()))
	return append(notes, "see 'hpcpool explain "+p.Name+"'")
}
