package slurm

import (
	"bufio"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/lab/slurmlab"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

// Real Slurm would take many minutes to accept so many, so a stand-in lists them.
func TestAQueueOf100000JobsIsBorrowedForUnderDefaultSettings(t *testing.T) {
	t.Parallel()
	s := &site{t: t}
	unread := strings.Repeat(`"comment":"`+strings.Repeat("x", 200)+`",`, 10)
	head := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/jobs") {
			_, _ = io.WriteString(w, `{"nodes":[],"reservations":[],"partitions":[{"name":"burst"}]}`)
			return
		}
		out, before := bufio.NewWriterSize(w, 1<<20), `{"jobs":[`
		for id := range 100_000 {
			fmt.Fprintf(out, `%s{%s"job_id":%d,"job_state":["PENDING"],"state_reason":"Resources","partition":"burst","priority":1,"cpus":1}`, before, unread, id+1)
			before = ","
		}
		fmt.Fprint(out, "]}")
		_ = out.Flush() // The controller may have ended.
	}))
	t.Cleanup(head.Close)
	mesos, err := lab.Start(lab.Options{Agents: lab.Machines("cn", 2, 8, lab.Attribute{Name: "os", Value: "linux"}), NoHead: true})
	s.must(err)
	t.Cleanup(mesos.Close)
	dir := t.TempDir()
	token := filepath.Join(dir, "token")
	s.must(os.WriteFile(token, []byte("eyJhbGc."+base64.RawURLEncoding.EncodeToString([]byte(`{"sun":"slurm"}`))+".c2ln"), 0o600))

	controller := testbin.Start(t, "run", "--head-type", "slurm", "--head-url", head.URL, "--head-token-file", token, "--partition", "burst",
		"--mesos", mesos.MesosURL, "--script-path", "/opt/slurm-node.sh", "--state-dir", dir+"/state", "--listen", "off")
	// The race detector slows the decoding tenfold.
	ctx, cancel := context.WithTimeout(t.Context(), 3*testbin.Patience)
	defer cancel()
	if slurmlab.Await(ctx, func() bool { return controller.Exited() || mesos.Snapshot().Launches >= 2 }) != nil || controller.Exited() {
		t.Error("the two machines were not borrowed")
	}
}
