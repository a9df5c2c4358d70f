package daemon

import (
	"context"
	"time"
)

const watchEvery = time.Second

// watch looks once a second until ctx ends. Nothing waits for it to end, since a look may hang on the disk.
func watch(ctx context.Context, look func()) {
	go keepLooking(ctx, look)
}

func keepLooking(ctx context.Context, look func()) {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	for ctx.Err() == nil {
		look()
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}
