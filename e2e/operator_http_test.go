package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/lab/head"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

func TestOperatorReadsEveryRouteAndFindsNoSecret(t *testing.T) {
	const secret = "the-secret-of-the-principal"
	s := newSite(t, lab.Options{Principal: "hpc", Secret: secret})
	d := s.openDesk("--mesos-principal", "hpc", "--mesos-secret-file", s.write("secret", secret))
	job := s.startJob(lab.Job{Cores: 8})
	d.comesToSay("status", "CN01 default running")
	d.says("reload", 0)
	wantSame(t, "the link in Mesos", s.Snapshot().Frameworks[0].WebUIURL, d.url+"/")

	var shown strings.Builder
	for path, phrase := range map[string]string{
		"/": "<title>hpcpool</title>", "/assets/main.js": "import", "/healthz": `"active"`, "/readyz": `"active"`,
		"/metrics":       `hpcpool_transitions_total{pool="default",reason="joined",state="running"} 1`,
		"/api/v1/status": `"host":"` + firstHost, "/api/v1/explain?node=cn01": `"kind":"node"`,
		"/api/v1/events": because("joined"), "/api/v1/history?window=5m": `"state":"running","reason":"joined"`,
	} {
		d.wantReply("GET "+path, http.StatusOK, phrase)
		_, body := d.request("GET " + path)
		shown.WriteString(body)
	}
	s.windDown(1, job)

	shown.WriteString(d.controller.Stderr() + s.readState("heartbeat.jsonl"))
	_, key, _ := strings.Cut(string(s.CertificatePEM), "PRIVATE KEY-----\n")
	for name, hidden := range map[string]string{"token": s.readState("token"), "secret": secret, "key": key[:60]} {
		if strings.Contains(shown.String(), hidden) {
			t.Errorf("the %s is shown", name)
		}
	}
}

func TestOperatorsProbesTellAHeadThatIsDownFromADeadController(t *testing.T) {
	s := newSite(t, lab.Options{})
	d := s.openDesk()
	d.comesToSay("status --json", `"ready": true`)
	s.FailHead(head.AllRoutes, head.ServerError)
	d.comesToSay("status", "demand not known", "demand-unknown")
	d.wantReply("GET /readyz", http.StatusServiceUnavailable, "demand is not known")
	d.wantReply("GET /healthz", http.StatusOK, "active")
	d.wantReply("GET /metrics", http.StatusOK, "hpcpool_demand_known 0")

	s.HealHead()
	// Each route keeps its last answer for a moment, so only this one can tell when it has changed.
	testbin.Await(t, "/readyz to pass", func() bool {
		status, body := d.request("GET /readyz")
		return status == http.StatusOK && strings.Contains(body, "active")
	})
}

func TestOperatorsChangesNeedTheToken(t *testing.T) {
	s := newSite(t, lab.Options{})
	d := s.openDesk()
	const login, pause = "Authorization", "POST /api/v1/pause {}"
	bearer := "Bearer " + s.readState("token")

	for _, path := range []string{"drain", "pause", "resume", "unquarantine", "reload"} {
		d.wantReply("POST /api/v1/"+path+" {}", http.StatusUnauthorized, "token")
	}
	d.wantReply(pause, http.StatusUnauthorized, "token", login, bearer+"x")
	d.wantReply(pause, http.StatusForbidden, "other sites", login, bearer, "Origin", "https://elsewhere.example")
	d.wantReply("GET /api/v1/status", http.StatusForbidden, "Host", "Host", "elsewhere.example")
	d.wantReply("GET /api/v1/pause", http.StatusMethodNotAllowed, "POST", login, bearer)
	d.wantReply(`POST /api/v1/pause {"pol": "default"}`, http.StatusBadRequest, "pol", login, bearer)
	d.wantReply(`POST /api/v1/pause {"pool": "`+strings.Repeat("x", 5000)+`"}`, http.StatusRequestEntityTooLarge, "4096", login, bearer)
	d.wantReply("GET /healthz", http.StatusRequestHeaderFieldsTooLarge, "", "Cookie", strings.Repeat("x", 32<<10))

	wantEnd(t, testbin.Start(t, "status", "--addr", d.url), 0, "is active")
	wantEnd(t, testbin.Start(t, "pause", "--addr", d.url), 1, "--token-file")
	tokenFile := filepath.Join(s.stateDir, "token")
	if runtime.GOOS != "windows" {
		s.must(os.Chmod(tokenFile, 0o644))
		d.says("pause", 1, "chmod 600")
		s.must(os.Chmod(tokenFile, 0o600))
	}
	d.says("status --json", 0, `"paused": false`)

	wantEnd(t, testbin.Start(t, "pause", "--addr", d.url, "--token-file", tokenFile), 0, "Paused default")
	d.wantReply("POST /api/v1/resume", http.StatusOK, `"changed":["default"]`, login, bearer)
}
