package explain

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/lender"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

// rig is the real decision core in a simulated cluster. Its clock starts at 09:00.
type rig struct {
	*sim.Sim
	t *testing.T
}

type scenario struct {
	name   string
	policy func(*grow.Pool)
	play   func(r rig)
	// about is the name asked after, or empty for everything.
	about string
	// level is that of the pool or machine.
	level Level
	want  []string
	never []string
}

func runScenarios(t *testing.T, scenarios []scenario) {
	t.Helper()
	for _, test := range scenarios {
		t.Run(test.name, func(t *testing.T) {
			pool := sim.Pool("")
			if test.policy != nil {
				test.policy(&pool)
			}
			r := rig{sim.New(sim.Config(pool), 1), t}
			test.play(r)
			sections := r.view().All()
			level := sections[len(sections)-1].Level
			if test.about != "" {
				var err error
				if sections, err = r.view().Named(test.about); err != nil {
					t.Fatal(err)
				}
				level = sections[0].Level
			}
			test.check(t, level, flatten(sections))
			r.checkKubernetesWords(test.about)
		})
	}
}

var mesosWord = regexp.MustCompile(`Mesos|--mesos|--role|framework|sandbox|agent`)

// checkKubernetesWords explains the same moment under the other title.
func (r rig) checkKubernetesWords(about string) {
	r.t.Helper()
	v := r.view()
	v.Lender = lender.Kubernetes
	named, _ := v.Named(about)
	for line := range strings.Lines(flatten(append(v.All(), named...))) {
		if mesosWord.MatchString(line) {
			r.t.Errorf("on Kubernetes it says: %s", line)
		}
	}
}

func (test scenario) check(t *testing.T, level Level, text string) {
	t.Helper()
	t.Log("\n" + text)
	if level != test.level {
		t.Errorf("the level is %s, not %s", level, test.level)
	}
	for _, want := range test.want {
		if !strings.Contains(text, want) {
			t.Errorf("it does not say %q", want)
		}
	}
	for _, never := range append(test.never, "%!", "..", " .", "  ", "0001") {
		if strings.Contains(text, never) {
			t.Errorf("it says %q", never)
		}
	}
}

func flatten(sections []Section) string {
	var lines []string
	for _, s := range sections {
		lines = slices.Concat(lines, []string{s.Headline}, s.Facts, s.Remedies)
	}
	return strings.Join(lines, "\n")
}

func (r rig) view() View {
	return View{Status: r.Core.Status(), NodeNames: r.Core.NodeNames, Lender: lender.Mesos, DryRun: r.Config.DryRun, Past: r.Events}
}

func (r rig) until(what string, holds func(grow.Status) bool) {
	r.t.Helper()
	if !r.RunUntil(2*time.Hour, func() bool { return holds(r.Core.Status()) }) {
		r.t.Fatalf("%s never came", what)
	}
}

func (r rig) untilState(state heartbeat.State) {
	r.t.Helper()
	r.until(string(state), func(s grow.Status) bool { return len(s.Nodes) > 0 && s.Nodes[0].State == state })
}

func (r rig) untilAlert(why heartbeat.Reason) {
	r.t.Helper()
	r.until(string(why), func(s grow.Status) bool {
		return slices.ContainsFunc(s.Alerts, func(alert grow.Event) bool { return alert.Reason == why })
	})
}

// busy borrows cn1.corp and on, for a job that does not end by itself.
func (r rig) busy(count int) ([]*sim.Host, *sim.Job) {
	r.t.Helper()
	hosts, job := r.AddHosts("cn", count, 8), r.Head.Submit(sim.Job{Nodes: count})
	r.until("the job's start", func(grow.Status) bool { return job.Running() })
	r.Run(30 * time.Second)
	return hosts, job
}

func (r rig) idle() *sim.Host {
	r.t.Helper()
	hosts, job := r.busy(1)
	r.Head.Finish(job)
	r.Run(30 * time.Second)
	return hosts[0]
}

func (r rig) queue(cores int, wait time.Duration) {
	r.Head.Submit(sim.Job{Cores: cores})
	r.Run(wait)
}

func (r rig) operate(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
	r.Poke()
	r.Run(5 * time.Second)
}

// regroup gives the pool another node group than its idle node is in.
func (r rig) regroup() {
	r.idle()
	pool := sim.Pool("")
	pool.NodeGroup = "Render"
	r.Reconfigure(sim.Config(pool))
	r.Run(5 * time.Second)
}
