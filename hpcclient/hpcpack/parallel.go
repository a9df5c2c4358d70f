package hpcpack

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
)

// readsAtOnce is how many requests of one read may be under way.
const readsAtOnce = 8

// inParallel reads in batches, which it numbers from 0. It returns the first failure, after which no
// more begin. The first batch goes alone, so that a head which is in trouble gets only one request.
func inParallel[Item any](items []Item, read func(number int, batch []Item) error) error {
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(readsAtOnce)
	for number, batch := range slices.Collect(slices.Chunk(items, batchSize)) {
		if number == 0 {
			if err := read(0, batch); err != nil {
				return err
			}
			continue
		}
		group.Go(func() error {
			if err := context.Cause(failed); err != nil {
				return err
			}
			return read(number, batch)
		})
	}
	return group.Wait()
}
