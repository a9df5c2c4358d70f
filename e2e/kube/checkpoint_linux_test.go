package kube

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab/slurmlab"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

// markerJob is held, and so makes no demand.
const markerJob = "marker"

// checkpoint keeps Slurm's own losses out of a test that kills slurmctld.
//
// slurmctld saves up to 5 s late. If it dies with a job's submission, start or end unsaved, it forgets or repeats
// that job, and srun fails if it finds no slurmctld. So it is killed only while every running job has its tasks, and
// all that has happened to jobs and nodes is on disk. Otherwise it could also give a job to a node whose drain it forgot.
//
// A new comment on the marker job shows in the saved state once all that came before it does.
type checkpoint struct {
	markerID string
	// comment is empty until it has been set, at commentedAt.
	comment     string
	commentedAt time.Time
	// events is how many the log had before then.
	events int
}

func newCheckpoint(s slurmSite) *checkpoint {
	id, err := slurmlab.Submit("true", "--hold", "--job-name="+markerJob)
	s.must(err)
	return &checkpoint{markerID: id}
}

// stateChange is logged before slurmctld tells anyone else of it. A node that is added or deleted makes it reconfigure.
var stateChange = regexp.MustCompile(`_slurm_rpc_submit_batch_job|Allocate JobId|Started JobId|_job_complete|update_node: |select_p_reconfigure`)

func stateChanges(t *testing.T) int {
	t.Helper()
	return len(stateChange.FindAllString(slurmSite{t: t}.read(slurmlab.Dir+"/slurmctld.log"), -1))
}

// reach takes a step towards the checkpoint, and returns nil if slurmctld is at it.
func (p *checkpoint) reach(t *testing.T) error {
	t.Helper()
	if events := stateChanges(t); p.comment == "" || events != p.events {
		p.comment, p.events = "", events
		if err := tasksStarted(t); err != nil {
			return err
		}
		comment, now := rand.Text(), time.Now()
		if _, err := slurmlab.Scontrol("update", "job="+p.markerID, "comment="+comment); err != nil {
			return err
		}
		p.comment, p.commentedAt = comment, now
	}
	// Each file is missing for a moment during a save.
	jobs, _ := os.ReadFile(slurmlab.Dir + "/state/job_state")
	// A job does not survive without the record of its node.
	nodes, err := os.Stat(slurmlab.Dir + "/state/node_state")
	if !strings.Contains(string(jobs), p.comment) || err != nil || nodes.ModTime().Before(p.commentedAt) {
		return errors.New("slurmctld has not saved its state")
	}
	return nil
}

func tasksStarted(t *testing.T) error {
	t.Helper()
	running, err := squeue(t.Context(), "--states=RUNNING,CONFIGURING")
	for name, nodes := range running {
		if len(readLedger(t, chaosJob{name: name}.ledger())) <= nodes {
			return fmt.Errorf("%s has not started its tasks", name)
		}
	}
	return err
}

// kill stops slurmctld for a last look, and lets it go on if it has left the checkpoint.
func (p *checkpoint) kill(t *testing.T) error {
	t.Helper()
	s, process := slurmSite{t: t}, slurmlab.Daemon("slurmctld")
	s.must(process.Signal(syscall.SIGSTOP))
	testbin.Await(t, "slurmctld to stop", func() bool { return strings.Contains(s.read(fmt.Sprintf("/proc/%d/stat", process.Pid)), ") T ") })
	if stateChanges(t) != p.events {
		s.must(process.Signal(syscall.SIGCONT))
		return errors.New("a job or a node has changed since the save")
	}
	killDaemon(t, "slurmctld")
	p.comment = ""
	return nil
}
