// Package diagnosis has the terms in which doctor's checks are written, so that
// a head type or a lender can bring its own.
package diagnosis

import (
	"context"
	"slices"
	"strings"
	"sync"
)

// Check is work that waits for no other. It changes nothing, and returns once ctx has ended.
type Check func(ctx context.Context) []Finding

// Suite is what one part of a site has to say.
type Suite struct {
	Checks []Check
	// Reminders are what no check can tell. They end the report.
	Reminders []Finding
}

// SideBySide calls do for all the items at once, and keeps their order.
func SideBySide[Item, Result any](items []Item, do func(Item) Result) []Result {
	results := make([]Result, len(items))
	var all sync.WaitGroup
	for i, item := range items {
		all.Go(func() { results[i] = do(item) })
	}
	all.Wait()
	return results
}

// ContainsFold is [slices.Contains] in any case.
func ContainsFold(list []string, text string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return strings.EqualFold(item, text) })
}
