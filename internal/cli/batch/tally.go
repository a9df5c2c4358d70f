package batch

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hpcpool/hpcpool/internal/text/units"
)

// tally counts the ranks whose fate is final.
type tally struct {
	job       *Job
	done      []bool // by rank: it succeeded
	succeeded int
	failed    []int
	jobFault  error // what failed an MPI job
	unread    int   // ranks that succeeded, with output that could not be read
}

func newTally(job *Job) tally { return tally{job: job, done: make([]bool, job.Size), failed: []int{}} }

func (t *tally) succeed(rank, count int) {
	for i := range count {
		t.done[rank+i] = true
	}
	t.succeeded += count
}

func (t *tally) fail(rank int) { t.failed = append(t.failed, rank) }

func (t *tally) noteOutput(a *attempt) {
	if a.outputErr != nil {
		t.unread += a.count
	}
}

func (t *tally) complete() bool {
	return t.jobFault != nil || t.succeeded+len(t.failed) == t.job.ranks()
}

func (t *tally) progress(placed int) string {
	return fmt.Sprintf("%d of %d done, %d failed, %d running", t.succeeded, t.job.ranks(), len(t.failed), placed)
}

// result completes that of a run that was cut short, or judges one that was not.
func (t *tally) result(result Result) Result {
	slices.Sort(t.failed)
	result.Succeeded, result.Failed, result.ResumeFrom = t.succeeded, t.failed, t.job.Size
	if i := slices.Index(t.done[t.job.FirstRank:], false); i >= 0 {
		result.ResumeFrom = t.job.FirstRank + i
	}
	switch {
	case result.Outcome == Broken:
	case result.Outcome != "":
		if result.ResumeFrom > t.job.FirstRank && result.ResumeFrom < t.job.Size {
			result.Err = fmt.Errorf("%w; %d of %d succeeded, and --first-rank %d would resume", result.Err, t.succeeded, t.job.ranks(), result.ResumeFrom)
		}
	case t.jobFault != nil:
		result.Outcome, result.Err = Failed, t.jobFault
	case len(t.failed) > 0:
		result.Outcome, result.Err = Failed, fmt.Errorf("%d of %s failed: %s", len(t.failed), units.Counted(t.job.ranks(), "rank"), listRanks(t.failed))
		if t.succeeded == 0 && t.job.looksLikeScript() {
			result.Err = fmt.Errorf("%w; the command was taken as one program's name, so add --shell if it is a command line", result.Err)
		}
	case t.unread > 0:
		result.Outcome = Broken
		result.Err = errors.New("every rank succeeded, but the output of " + units.Counted(t.unread, "rank") + " could not be read; --no-output runs without it")
	default:
		result.Outcome = Succeeded
	}
	return result
}

// listRanks writes sorted ranks as "1, 4-6".
func listRanks(ranks []int) string {
	const mostSpans = 20
	var spans []string
	for len(ranks) > 0 && len(spans) < mostSpans {
		n := 1
		for n < len(ranks) && ranks[n] == ranks[0]+n {
			n++
		}
		span := strconv.Itoa(ranks[0])
		if n > 1 {
			span += "-" + strconv.Itoa(ranks[n-1])
		}
		spans, ranks = append(spans, span), ranks[n:]
	}
	if len(ranks) > 0 {
		spans = append(spans, fmt.Sprintf("and %d more", len(ranks)))
	}
	return strings.Join(spans, ", ")
}
