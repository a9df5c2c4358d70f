package daemon

import (
	"context"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/controller"
	"github.com/hpcpool/hpcpool/internal/eventlog"
)

// warner is a head that can have a fault which fails no call, so that the core never hears of it.
type warner interface{ Warning() string }

// logHeadWarnings tells each warning once, until ctx ends.
func logHeadWarnings(ctx context.Context, pools *controller.Controller, log *eventlog.Writer) {
	told := ""
	keepLooking(ctx, func() {
		head, warns := pools.Settings().Head.(warner)
		if !warns {
			return
		}
		if warning := head.Warning(); warning != "" && warning != told {
			told = warning
			log.Record(grow.Event{Time: time.Now(), Kind: grow.Noticed, Reason: grow.ReasonConfigWarning, Detail: warning})
		}
	})
}
