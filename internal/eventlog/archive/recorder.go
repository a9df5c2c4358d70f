package archive

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/eventlog"
)

const (
	// mostWaiting bounds the memory that a full disk takes. The time beyond it goes unobserved.
	mostWaiting = 16 << 20
	copyChunk   = 1 << 20
	// compactEvery also is how soon a failure is tried again.
	compactEvery = 10 * time.Minute
	closeTimeout = 5 * time.Second
)

// A Recorder writes the history. It touches the disk only from goroutines of its own.
type Recorder struct {
	stateDir string
	began    time.Time
	sampler  eventlog.Sampler
	// out is nil until the history has caught up with the log.
	out        *appender
	lastSample eventlog.Line
	triedLog   atomic.Bool

	mu                         sync.Mutex
	writeFailed, compactFailed error
}

// NewRecorder must be called before this process logs anything.
func NewRecorder(stateDir string) *Recorder {
	return &Recorder{stateDir: stateDir, began: time.Now().Truncate(time.Millisecond)}
}

// Observe takes the controller's events. It is quick enough for the control loop.
func (r *Recorder) Observe(events []grow.Event) { r.sampler.Observe(events) }

// HasReadLog reports whether the heartbeat log's old files may go.
func (r *Recorder) HasReadLog() bool { return r.triedLog.Load() }

// Past hands over the recent lines of earlier processes. It is for a page, which shows what is missing as a gap.
func (r *Recorder) Past(ctx context.Context, each func(eventlog.Line)) {
	_ = r.quietReader().Recent(ctx, r.began, each)
}

func (r *Recorder) quietReader() Reader { return Reader{r.stateDir, func(string) {}} }

// Err says why the history is not being kept now.
func (r *Recorder) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := cmp.Or(r.writeFailed, r.compactFailed); err != nil {
		return fmt.Errorf("the history cannot be kept: %w", err)
	}
	return nil
}

// Start records until stop is called, which gives up on a disk that is stuck. Damage that is dropped for good is told to warn.
func (r *Recorder) Start(source eventlog.Source, warn func(string)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var workers sync.WaitGroup
	workers.Go(func() {
		r.repeat(ctx, time.Second, &r.writeFailed, func() error { return r.record(ctx, source) })
		if r.out != nil {
			r.out.add(r.sampler.Take()...)
			// The next start copies from the log what is lost here.
			_ = r.out.flush()
		}
	})
	workers.Go(func() {
		r.repeat(ctx, compactEvery, &r.compactFailed, func() error { return compact(ctx, Reader{r.stateDir, warn}) })
	})
	return func() {
		cancel()
		done := make(chan struct{})
		go func() { workers.Wait(); close(done) }()
		select {
		case <-done:
		case <-time.After(closeTimeout):
		}
	}
}

func (r *Recorder) repeat(ctx context.Context, every time.Duration, outcome *error, work func() error) {
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for again := true; again; again = ctx.Err() == nil {
		err := work()
		r.mu.Lock()
		*outcome = err
		r.mu.Unlock()
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}

func (r *Recorder) record(ctx context.Context, source eventlog.Source) (err error) {
	// The latter is a segment that was begun while the clock was far ahead.
	if r.out == nil || r.out.segment.beginsAfter(time.Now()) {
		r.out, err = r.catchUp(ctx)
		if r.triedLog.Store(true); err != nil {
			return err
		}
	}
	if r.out.bytesWaiting() < mostWaiting {
		r.sample(ctx, source)
	}
	return r.out.flush()
}

// catchUp copies what only the heartbeat log has: all that an older release wrote, or the last moments before a crash.
func (r *Recorder) catchUp(ctx context.Context) (*appender, error) {
	segments, err := segmentsOf(r.stateDir)
	if err != nil {
		return nil, err
	}
	out, end := &appender{segment: segment{dir: filepath.Join(r.stateDir, DirName)}}, time.Time{}
	for _, s := range slices.Backward(segments) {
		out.segment.day = cmp.Or(out.segment.day, s.day)
		if end, err = r.quietReader().stored(ctx, s, poolSums, func(eventlog.Line) error { return nil }); err != nil {
			return nil, err
		} else if !end.IsZero() {
			break
		}
	}
	var failed error
	// A log that cannot be read must not keep the history from going on.
	_ = r.quietReader().log(ctx, end, func(line eventlog.Line) error {
		if line.IsHistory() && line.Time.Before(r.began) {
			out.add(line.Brief())
		}
		if out.bytesWaiting() >= copyChunk {
			failed = out.flush()
		}
		return failed
	})
	if err := cmp.Or(failed, ctx.Err()); err != nil {
		return nil, err
	}
	return out, out.flush()
}

func (r *Recorder) sample(ctx context.Context, source eventlog.Source) {
	today := dayOf(time.Now())
	isNewDay := r.out.segment.day != "" && today > r.out.segment.day
	batch := r.sampler.Sample(ctx, source, isNewDay || r.out.hasLostItsFile())
	r.out.add(batch.Before...)
	if batch.RollCall != nil {
		r.out.add(batch.RollCall...)
		if r.lastSample = (eventlog.Line{}); isNewDay {
			r.out.segment.day = today
			r.out.add(batch.RollCall...)
		}
	}
	for _, line := range batch.After {
		if line.Event == eventlog.Sampled {
			r.addSample(line)
		} else {
			r.out.add(line)
		}
	}
}

// addSample stores figures when they change, and otherwise a bare sign of life now and then.
func (r *Recorder) addSample(line eventlog.Line) {
	repeats := r.lastSample.Pools != nil && slices.Equal(line.Pools, r.lastSample.Pools)
	if repeats && line.Time.Sub(r.lastSample.Time.Time).Abs().Round(time.Second) < eventlog.SampleEvery {
		return
	}
	if r.lastSample = line; repeats {
		line.Pools = nil
	}
	r.out.add(line)
}
