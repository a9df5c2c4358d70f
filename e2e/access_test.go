package e2e

import (
	"encoding/base64"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

func asBearer(token string) []string { return []string{"Authorization", "Bearer " + token} }

func asPassword(token string) []string {
	return []string{"Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte("grafana:"+token))}
}

func TestTheReadTokenReadsAndChangesNothing(t *testing.T) {
	s := newSite(t, lab.Options{})
	file := filepath.Join(s.stateDir, "read-token")
	d := s.openDesk("--read-token-file", file)
	job, token := s.startJob(lab.Job{Cores: 8}), s.readState("read-token")

	for _, login := range [][]string{asBearer(token), asPassword(token)} {
		for _, change := range []string{
			`POST /api/v1/drain {"node": "cn01", "force": true}`, "POST /api/v1/pause", "POST /api/v1/resume", "POST /api/v1/recycle",
			"POST /api/v1/unquarantine", "POST /api/v1/reload", "POST /api/v1/reclaim", "DELETE /api/v1/reclaims/1",
			`PUT /api/v1/leases/course {"nodes": 1}`, "DELETE /api/v1/leases/course",
		} {
			d.wantReply(change, http.StatusForbidden, "read token", login...)
		}
		// Under another name, as behind a proxy, reading needs a token.
		for _, path := range []string{"/", "/metrics", "/healthz", "/api/v1/status", "/api/v1/leases"} {
			d.wantReply("GET "+path, http.StatusOK, "", append(login, "Host", "pools.example")...)
		}
	}
	for _, line := range []string{"drain cn01 --force", "reload", "lease create course --nodes 1", "lease delete course"} {
		d.says(line+" --token-file "+file, 1, "read token")
	}
	wantSame(t, "changes", d.controller.Lines(because("change-accepted")), nil)
	wantSame(t, "wrong tokens", d.controller.Lines(because("token-refused")), nil)
	wantSame(t, "lines with the token", d.controller.Lines(token), nil)
	s.windDown(1, job)
}

func TestAReloadReplacesTheTokensWholeOrNotAtAll(t *testing.T) {
	s := newSite(t, lab.Options{})
	d := s.openDesk("--config", s.write("site.yaml", "min_nodes: 0"))
	job, old := s.startJob(lab.Job{Cores: 8}), s.readState("token")
	const resume, steering, reading = "POST /api/v1/resume", "the-token-of-the-operators", "the-token-of-the-dashboard"
	s.write("steering", steering)
	s.write("site.yaml", "token_file: steering\nread_token_file: reading")

	for content, says := range map[string]string{"short": "holds no token", steering: "hold the same token"} {
		s.write("reading", content)
		d.says("reload", 2, says)
		d.wantReply(resume, http.StatusOK, "changed", asBearer(old)...)
	}

	s.write("reading", reading)
	d.says("reload", 0)
	d.wantReply(resume, http.StatusUnauthorized, "token", asBearer(old)...)
	d.wantReply(resume, http.StatusOK, "changed", asBearer(steering)...)
	d.wantReply(resume, http.StatusForbidden, "read token", asBearer(reading)...)

	s.write("site.yaml", "token_file: steering")
	d.says("reload --config "+filepath.Join(s.dir, "site.yaml"), 0)
	d.wantReply(resume, http.StatusUnauthorized, "token", asBearer(reading)...)
	s.windDown(1, job)
}

func TestTheLogSaysWhoMadeEachChange(t *testing.T) {
	s := newSite(t, lab.Options{})
	d := s.openDesk()
	job, login := s.startJob(lab.Job{Cores: 8}), asBearer(s.readState("token"))
	d.comesToSay("status", "CN01 default running")
	reclaim := `POST /api/v1/reclaim {"nodes":1,"by":"` + time.Now().Add(time.Hour).UTC().Format(time.RFC3339) + `"`

	d.wantReply(`POST /api/v1/drain {"node":"none"}`, http.StatusNotFound, "", login...)
	d.wantReply(reclaim+`,"dry_run":true}`, http.StatusOK, "only the plan", login...)
	changes := []string{
		`POST /api/v1/pause {"pool":"default"}`, "POST /api/v1/resume", "POST /api/v1/reload", reclaim + "}", "DELETE /api/v1/reclaims/1",
		`PUT /api/v1/leases/course {"nodes":1}`, "DELETE /api/v1/leases/course",
	}
	for _, change := range changes {
		d.wantReply(change, http.StatusOK, "", login...)
	}
	drain := testbin.Command(t, "drain", "cn01", "--state-dir", s.stateDir)
	drain.Env = append(drain.Env, "SUDO_USER=alice")
	wantEnd(t, testbin.StartCommand(t, drain), 0)

	lines := d.controller.WaitLines(len(changes)+1, because("change-accepted"))
	for i, change := range append(changes, `POST /api/v1/drain {"node":"cn01"}`) {
		want := regexp.QuoteMeta(strings.ReplaceAll(change, `"`, `\"`)) + ` from 127\.0\.0\.1:\d+, with the API's token`
		if !regexp.MustCompile(want).MatchString(lines[i]) || strings.Contains(lines[i], "says it is") != (i == len(changes)) {
			t.Errorf("%s was logged as %s", change, lines[i])
		}
	}
	d.comesToSay("log --node cn01", "change-accepted", "the sender says it is alice@")
	d.comesToSay("log --timeline cn01", "the sender says it is alice@")
	s.finish(job)
}

func TestEveryCommandFindsTheControllerByItsFile(t *testing.T) {
	s := newSite(t, lab.Options{})
	d := s.openDesk("--token-file", filepath.Join(s.dir, "elsewhere"))
	job := s.startJob(lab.Job{Cores: 8})
	d.comesToSay("log", "joined")
	// Its paths are relative to it, its secrets cannot be read, and a pool has a fault.
	file := s.write("site.yaml", "state_dir: state\ntoken_file: elsewhere\nmesos_secret_file: gone\nclient_cert: gone.pem\npools: [{max_nodse: 1}]")
	withVariable := func(path, line string) *testbin.Process {
		command := testbin.Command(t, strings.Fields(line)...)
		command.Env = append(command.Env, "HPCPOOL_CONFIG="+path)
		return testbin.StartCommand(t, command)
	}

	for _, test := range [][2]string{
		{"status", "is active"}, {"explain cn01", "CN01"}, {"log", "joined"}, {"pause", "Paused"}, {"resume", "Resumed"}, {"reload", "in force"},
		{"lease create course --nodes 1", "course"}, {"lease delete course", "is deleted"}, {"reclaim list --json", `"reclaims"`},
	} {
		wantEnd(t, testbin.Start(t, append(strings.Fields(test[0]), "--config", file)...), 0, test[1])
	}
	wantEnd(t, withVariable(file, "__complete drain c"), 0, "cN01")
	wantEnd(t, withVariable(file, "drain cn01"), 0, "takes no new jobs")
	wantEnd(t, withVariable(file, "status --state-dir nowhere"), 3, "nowhere")

	for content, says := range map[string]string{"state_dri: state": "state_dir", "state_dir: [": "broken.yaml"} {
		broken := s.write("broken.yaml", content)
		wantEnd(t, withVariable(broken, "status"), 2, says, "give --state-dir")
		wantEnd(t, withVariable(broken, "status --state-dir "+s.stateDir), 0, "is active")
	}
	s.finish(job)
}

func TestTheDashboardAndTheRulesNameMetricsThatAreServed(t *testing.T) {
	s := newSite(t, lab.Options{})
	d := s.openDesk("--max-nodes", "1", "--max-cores", "8")
	s.startJob(lab.Job{Cores: 8})
	s.Submit(lab.Job{Cores: 8})
	s.Submit(lab.Job{Cores: 8, Group: "NodeGroup1"})
	d.says("lease create course --nodes 1", 0)
	d.says("reclaim --nodes 1 --by 1h", 0)

	var lacking []string
	for _, name := range []string{"grafana-dashboard.json", "alerts.yml"} {
		text, err := os.ReadFile(filepath.Join("..", "examples", name))
		s.must(err)
		lacking = append(lacking, regexp.MustCompile(`hpcpool_\w+`).FindAllString(string(text), -1)...)
	}
	defer func() { wantSame(t, "metrics that were never served", lacking, nil) }()
	testbin.Await(t, "every metric", func() bool {
		_, served := d.request("GET /metrics")
		lacking = slices.DeleteFunc(lacking, func(name string) bool {
			return strings.Contains(served, "\n"+name+"{") || strings.Contains(served, "\n"+name+" ")
		})
		return len(lacking) == 0
	})
}
