package kube

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab/slurmlab"
)

// jobScript takes the job's seconds. The batch script and each node's task add their starts and ends to the job's ledger.
const jobScript = `note() { echo "$EPOCHREALTIME $*" >>$SLURM_JOB_NAME.ledger; }
if [[ $2 ]]; then
	note task $SLURM_PROCID starts; sleep $1 && note task $SLURM_PROCID ends
else
	note run $((SLURM_RESTART_COUNT + 1)) starts; srun bash $0 $1 task && note run ends
fi`

type chaosJob struct {
	name           string
	nodes, seconds int
	submitted      time.Time
}

func (j chaosJob) ledger() string { return slurmlab.Dir + "/" + j.name + ".ledger" }

// streamJobs submits bursts until it has done enough. Each runs to its end, and is followed by a gap.
func (c *chaos) streamJobs(ctx context.Context, t *testing.T, random *rand.Rand, enough func() bool) {
	t.Helper()
	const script = slurmlab.Dir + "/job.sh"
	// A strict umask would keep the jobs' user out.
	slurmSite{t: t}.must(errors.Join(os.WriteFile(script, []byte(jobScript), 0o644), os.Chmod(script, 0o644)))
	for burst := 0; ; burst++ {
		for range 1 + random.IntN(6) {
			c.submitOnce(ctx, t, chaosJob{fmt.Sprint("job", len(c.jobs)+1), 1 + random.IntN(2), 1 + random.IntN(6), time.Now()})
		}
		if !c.await(ctx, t, "the queue to empty", func() error { c.wantOnePodEach(ctx, t); return queueEmpty(ctx) }) {
			return
		}
		if c.judgeJobs(t); t.Failed() || burst > 0 && enough() {
			return
		}
		// Some gaps empty the pool, however slow the machine. The others may end in the middle of a return.
		if burst%3 == 0 {
			c.await(ctx, t, "every node to go back", c.allBack)
		} else {
			pause(ctx, upTo(random, 15*time.Second))
		}
	}
}

// submitOnce asks before it tries again, since an sbatch that timed out may have queued the job.
func (c *chaos) submitOnce(ctx context.Context, t *testing.T, job chaosJob) {
	t.Helper()
	c.headUp.Lock()
	defer c.headUp.Unlock()
	c.jobs = append(c.jobs, job)
	c.await(ctx, t, "Slurm to take "+job.name, func() error {
		known, err := squeue(ctx, "--states=all", "--name="+job.name)
		if err == nil && len(known) == 0 {
			_, err = slurmlab.Submit(fmt.Sprint("bash job.sh ", job.seconds),
				"--job-name="+job.name, fmt.Sprint("--nodes=", job.nodes), "--exclusive", "--uid=nobody", "--error="+job.name+".err")
		}
		return err
	})
}

// squeue returns the number of nodes of each job, by its name.
func squeue(ctx context.Context, options ...string) (map[string]int, error) {
	text, err := exec.CommandContext(ctx, "squeue", append(options, "--noheader", "--format=%j %D")...).Output()
	if err != nil {
		return nil, fmt.Errorf("squeue: %w", err)
	}
	jobs := map[string]int{}
	for job := range slices.Chunk(strings.Fields(string(text)), 2) {
		if jobs[job[0]], err = strconv.Atoi(job[1]); err != nil {
			return nil, err
		}
	}
	return jobs, nil
}

func queueEmpty(ctx context.Context) error {
	jobs, err := squeue(ctx)
	if delete(jobs, markerJob); len(jobs) > 0 {
		return fmt.Errorf("it has %v", jobs)
	}
	return err
}

// wantOnePodEach also sees a pod that never starts.
func (c *chaos) wantOnePodEach(ctx context.Context, t *testing.T) {
	t.Helper()
	hosts, _ := c.podHosts(ctx) // The API server may be down.
	if slices.Sort(hosts); len(slices.Compact(slices.Clone(hosts))) < len(hosts) {
		t.Fatalf("there are pods for %q at once\n%s", hosts, c.kills.around(time.Now(), time.Now()))
	}
}

// judgeJobs goes by the jobs' own output alone, and excuses nothing.
func (c *chaos) judgeJobs(t *testing.T) {
	t.Helper()
	for _, job := range c.jobs {
		entries := readLedger(t, job.ledger())
		fault := job.fault(entries)
		if fault == "" {
			continue
		}
		story, last := "", time.Now()
		for _, e := range entries {
			story, last = story+fmt.Sprintf("  %s %s\n", clock(e.at), e.text), e.at
		}
		complaints, _ := os.ReadFile(slurmlab.Dir + "/" + job.name + ".err") // There is none if it never started.
		t.Errorf("%s (%d s on %d of the nodes, submitted at %s) %s:\n%s%s%s",
			job.name, job.seconds, job.nodes, clock(job.submitted), fault, story, complaints, c.kills.around(job.submitted, last))
	}
}

// fault is empty if the ledger is that of one whole run.
func (j chaosJob) fault(ledger []entry) string {
	want := []string{"run 1 starts", "run ends"}
	for task := range j.nodes {
		want = append(want, fmt.Sprint("task ", task, " starts"), fmt.Sprint("task ", task, " ends"))
	}
	for _, e := range ledger {
		i := slices.Index(want, e.text)
		if i < 0 {
			return "was requeued or ran twice"
		}
		want = slices.Delete(want, i, i+1)
	}
	switch {
	case len(ledger) == 0:
		return "never ran"
	case len(want) > 0:
		return "was cut short"
	}
	return ""
}

func TestOnlyOneWholeRunOfAJobPasses(t *testing.T) {
	const whole = "run 1 starts,task 1 starts,task 0 starts,task 0 ends,task 1 ends,run ends"
	for lines, want := range map[string]string{
		whole:                   "",
		"":                      "never ran",
		whole + ",run 1 starts": "was requeued or ran twice",
		strings.Replace(whole, "run 1", "run 2", 1):   "was requeued or ran twice",
		strings.Replace(whole, "task 1 ends,", "", 1): "was cut short",
	} {
		var ledger []entry
		for text := range strings.FieldsFuncSeq(lines, func(r rune) bool { return r == ',' }) {
			ledger = append(ledger, entry{text: text})
		}
		if got := (chaosJob{nodes: 2}).fault(ledger); got != want {
			t.Errorf("a job that wrote %q %q, want %q", lines, got, want)
		}
	}
}

// entry is a line that a job or a pod has added to a ledger.
type entry struct {
	at   time.Time
	text string
}

func readLedger(t *testing.T, path string) (entries []entry) {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(content)) {
		stamp, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		sinceEpoch, err := time.ParseDuration(stamp + "s")
		if err != nil {
			t.Fatalf("%s has the line %q", path, line)
		}
		entries = append(entries, entry{time.Unix(0, 0).Add(sinceEpoch), text})
	}
	return entries
}

func clock(at time.Time) string { return at.Format("15:04:05.000") }
