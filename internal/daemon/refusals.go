package daemon

import (
	"fmt"
	"sync"
	"time"

	"github.com/hpcpool/hpcpool/internal/text/units"
)

// refusalsEvery keeps a caller without the token from filling the log.
const refusalsEvery = time.Minute

// refusals counts wrong tokens. The first is told at once, and the rest are summed up.
type refusals struct {
	report func(detail string)

	mu     sync.Mutex
	untold int
	from   string
	// quiet is set while nothing more may be told.
	quiet *time.Timer
}

func (r *refusals) add(from string) {
	r.mu.Lock()
	r.untold, r.from = r.untold+1, from
	first := r.quiet == nil && r.untold == 1
	r.mu.Unlock()
	if first {
		r.flush()
	}
}

func (r *refusals) flush() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.quiet != nil {
		r.quiet.Stop()
		r.quiet = nil
	}
	if r.untold > 0 {
		r.report(fmt.Sprintf("%s, the last from %s", units.Counted(r.untold, "request"), r.from))
		r.untold, r.quiet = 0, time.AfterFunc(refusalsEvery, r.flush)
	}
}
