package headtype

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"

	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/cli/doctor"
	"github.com/hpcpool/hpcpool/internal/config"
	_ "github.com/hpcpool/hpcpool/internal/daemon" // It registers the real types.
	"github.com/hpcpool/hpcpool/internal/diagnosis"
	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/lender/mesos"
)

func init() {
	config.RegisterHeadTypes(config.HeadType{
		Name: "tiny", Title: "Tiny", NameLength: 8, DefaultGroups: []string{"all"},
		NewSite: func(s *config.Site) config.HeadSite { return &tinySite{Site: s} },
		NewPool: func(p *config.Pool) config.HeadPool { return &tinyPool{Pool: p} },
	})
}

type tinySite struct {
	*config.Site
	queue string
}

func (s *tinySite) Rows() []config.Row {
	return []config.Row{{Name: "tiny-queue", Target: config.Word(&s.queue), Help: "the queue to serve"}}
}

func (s *tinySite) ClusterName() string { return s.queue }

func (s *tinySite) Build() {
	s.Require("tiny-queue", "the queue's name")
	s.Head = tinyHead{}
	s.HeadChecks = func(*config.Settings, time.Time) diagnosis.Suite {
		return diagnosis.Suite{Checks: []diagnosis.Check{func(context.Context) []diagnosis.Finding {
			return []diagnosis.Finding{diagnosis.About("tiny-queue", s.queue).OK("it exists")}
		}}}
	}
}

type tinyPool struct {
	*config.Pool
	slots string
}

func (p *tinyPool) Rows() []config.Row {
	return []config.Row{{Name: "tiny-slots", Target: config.Choice(&p.slots, "one", "many"), Default: "one", Help: "jobs on a node"}}
}

func (p *tinyPool) Complete() {
	if !p.Given("demand-keys") {
		p.DemandKeys = []string{hpcclient.DefaultKey}
	}
}

func (p *tinyPool) BuildArguments() []string { return []string{"-slots", p.slots} }

func (p *tinyPool) Check() {
	if p.slots == "many" && p.MinGPUs > 0 {
		p.Fail("tiny-slots", "jobs cannot share a GPU: write one")
	}
}

// tinyHead has a waiting job and no nodes. doctor must call nothing else.
type tinyHead struct{ hpcclient.Head }

func (tinyHead) Demand(context.Context) (map[string]hpcclient.Demand, error) {
	return map[string]hpcclient.Demand{hpcclient.DefaultKey: {Cores: 1}}, nil
}

func (tinyHead) Nodes(context.Context, []string) ([]hpcclient.Node, error) { return nil, nil }

const tinyFile = "head_type: tiny\ntiny_queue: q1\nmesos: m1\nos: linux\nscript_path: join.sh\nlisten: 'off'\nlog_max_size: 1MB\n"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, file string, args ...string) (*config.Settings, error) {
	t.Helper()
	must(t, os.WriteFile("site.yaml", []byte(file), 0o600))
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	source := config.AddFlags(flags)
	must(t, flags.Parse(args))
	return source.LoadFileFirst([]string{"site.yaml"})
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestANewTypesSettingsLoadAndReload(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("HPCPOOL_TINY_SLOTS", "many")
	s, err := load(t, tinyFile, "--template", "T")
	must(t, err)
	wantEqual(t, s.Setups["default"].Command.Args, []string{"bash", "join.sh", "-slots", "many"})
	wantEqual(t, s.Lender.(mesos.Config).Framework.Name, "hpcpool-q1")
	wantEqual(t, s.Policy.NameLength, 8)
	wantEqual(t, s.Policy.DefaultGroups, []string{"all"})
	wantEqual(t, s.Warnings, []string{"--template: it is for HPC Pack, and has no effect on Tiny: leave it out"})
	wantEqual(t, s.Effective.Site[len(s.Effective.Site)-1], config.Value{Key: "tiny_queue", Texts: []string{"q1"}, From: "site.yaml:2"})

	next, err := load(t, tinyFile, "--tiny-queue", "q2")
	must(t, err)
	wantEqual(t, s.NeedsNewHead(next), true)
}

func TestANewTypesFaultsAreReported(t *testing.T) {
	t.Chdir(t.TempDir())
	for file, want := range map[string]string{
		strings.Replace(tinyFile, "tiny_queue: q1\n", "", 1):  "--tiny-queue: it is missing: give the queue's name",
		strings.Replace(tinyFile, "head_type: tiny\n", "", 1): "site.yaml:1: tiny_queue: it is for Tiny: add --head-type tiny",
		tinyFile + "tiny_slots: many\nmin_gpus: 1\n":          "site.yaml:8: tiny_slots: jobs cannot share a GPU",
		tinyFile + "tiny_slot: one\n":                         "did you mean tiny_slots?",
	} {
		if _, err := load(t, file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestDoctorRunsANewTypesChecksAmongItsOwn(t *testing.T) {
	t.Chdir(t.TempDir())
	cluster, err := lab.Start(lab.Options{NoHead: true, Agents: lab.Machines("cn", 1, 8, lab.Attribute{Name: "os", Value: "linux"})})
	must(t, err)
	t.Cleanup(cluster.Close)
	s, err := load(t, tinyFile, "--mesos", cluster.MesosURL)
	must(t, err)

	report := doctor.Run(t.Context(), s, time.Minute, time.Now())
	wantEqual(t, report.Failed+report.Warnings, 0)
	for _, want := range []diagnosis.Finding{
		diagnosis.About("tiny-queue", "q1").OK("it exists"),
		diagnosis.About("demand", "").OK("jobs wait under 1 key that a pool serves").Naming([]string{"default"}),
	} {
		if !slices.ContainsFunc(report.Findings, func(f diagnosis.Finding) bool { return cmp.Equal(f, want) }) {
			t.Errorf("%+v is not among %+v", want, report.Findings)
		}
	}
}
