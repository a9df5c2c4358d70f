package doctor

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/diagnosis"
	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/lab/head"
)

func TestEveryQuirkThatTheControllerBearsPasses(t *testing.T) {
	for _, name := range lab.QuirkNames() {
		t.Run(name, func(t *testing.T) {
			var options lab.Options
			must(t, options.Quirks.Set(name))
			cluster := startLab(t, options)
			cluster.AddForeignNode("own01", 4)
			examine(t, settingsFor(t, cluster, "")).wantCounts(0, 0)
		})
	}
}

func TestEachStageOfTheConnectionIsToldApart(t *testing.T) {
	cluster, other := startLab(t, lab.Options{Quirks: lab.Quirks{NoLoginOverTLS13: true}}), startLab(t, lab.Options{})
	stranger := filepath.Join(t.TempDir(), "stranger.pem")
	must(t, os.WriteFile(stranger, other.CertificatePEM, 0o600))
	for _, c := range []struct{ flag, value, check, words string }{
		{"--head-url", "https://" + nowhere(t), "head-connection", "firewall"},
		{"--head-pin", other.Thumbprint, "head-certificate", cluster.Thumbprint},
		{"--client-cert", stranger, "head-login", "HTTP 401"},
		{"--head-tls-max", "1.3", "head-login", "--head-tls-max"},
		{"--head-url", strings.Replace(cluster.HeadURL, "https", "http", 1), "head-login", "with https://"},
		{"--head-url", cluster.HeadURL + "/elsewhere", "head-demand", "check --head-url"},
	} {
		examine(t, settingsFor(t, cluster, "", c.flag, c.value)).want(diagnosis.Failed, c.check, c.words)
	}
}

func TestAnAbsentHeadIsAWarningWhileAnotherAnswers(t *testing.T) {
	cluster := startLab(t, lab.Options{})
	down := "https://" + nowhere(t)
	report := examine(t, settingsFor(t, cluster, "", "--head-url", down+","+cluster.HeadURL+"/standby,"+cluster.HeadURL))
	report.wantCounts(0, 3)
	report.want(diagnosis.Warning, "head-connection", down)
	report.want(diagnosis.Warning, "head-demand", "/standby")

	// Failing over to a head that is not trusted would never work.
	examine(t, settingsFor(t, cluster, "", "--head-url", cluster.HeadURL+","+startLab(t, lab.Options{}).HeadURL)).wantCounts(1, 0)
}

func TestABrokenRouteFails(t *testing.T) {
	cluster := startLab(t, lab.Options{})
	cluster.AddForeignNode("own01", 4)
	settings := settingsFor(t, cluster, "")
	for route, check := range map[head.Route]string{
		head.GrowDecision: "head-demand", head.CheckIdle: "head-idle-check", head.ExactStatus: "head-node-status", head.ListGroups: "head-groups",
	} {
		for fault, words := range map[head.Fault]string{head.ServerError: "HTTP 500", head.HTMLPage: "proxy", head.CutOffJSON: "unexpected reply"} {
			cluster.FailHead(route, fault)
			examine(t, settings).want(diagnosis.Failed, check, words)
			cluster.HealHead()
		}
	}
	cluster.FailHead(head.ExactStatus, head.EmptyList)
	examine(t, settings).want(diagnosis.Warning, "head-node-status", "leaves out a node", "OWN01")
}

func TestTheWholeListMattersOnlyAsTheFallback(t *testing.T) {
	for noGetExact, outcome := range map[bool]diagnosis.Outcome{false: diagnosis.Warning, true: diagnosis.Failed} {
		cluster := startLab(t, lab.Options{Quirks: lab.Quirks{NoGetExact: noGetExact}})
		cluster.FailHead(head.ListStatus, head.ServerError)
		examine(t, settingsFor(t, cluster, "")).want(outcome, "head-node-list", "HTTP 500")
	}
}

func TestAHungHeadEndsAtTheTimeLimit(t *testing.T) {
	cluster := startLab(t, lab.Options{})
	cluster.FailHead(head.AllRoutes, head.Hang)
	examineAt(t, settingsFor(t, cluster, "", "--head-timeout", "1h"), 200*time.Millisecond, time.Now()).want(diagnosis.Failed, "demand", "no head gives it")
}

func TestRepliesOfAnUnexpectedShapeAreReported(t *testing.T) {
	const nodes = `[{"Name":"A","NodeState":"Hibernating","NodeHealth":"Unreachable","Groups":[]},{"Name":"b.corp","NodeState":"Online"},
		{"Name":"a","NodeState":"Offline","NodeHealth":"OK","Groups":[]}]`
	replies := map[string]string{
		"auto-scale/grow-decision": "\uFEFF" + `{"Default":{"CoresToGrow":-2,"NodesToGrow":0,"SocketsToGrow":0},"default":{"CoresToGrow":2.5,"NodesToGrow":0,"SocketsToGrow":0},
			"A,B":{"CoresToGrow":2e8,"NodesToGrow":null,"SocketsToGrow":0,"GpusToGrow":"1"}}`,
		"node-groups": `[]`, "nodes/status": nodes, "nodes/status/getExact": nodes, "auto-scale/check-nodes-idle": `[{"NodeName":"Z"}]`,
	}
	odd := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, replies[strings.TrimPrefix(r.URL.Path, "/HpcManager/api/")])
	}))
	defer odd.Close()

	report := examine(t, settingsFor(t, startLab(t, lab.Options{}), "", "--head-url", odd.URL))
	report.want(diagnosis.Warning, "head-demand", "CoresToGrow is -2", "Default")
	report.want(diagnosis.Warning, "head-demand", "differ only in case", "default")
	for _, words := range []string{"CoresToGrow is 2e+08", "NodesToGrow is missing", `"GpusToGrow"`, "list of groups"} {
		report.want(diagnosis.Warning, "head-demand", words, "A,B")
	}
	report.want(diagnosis.Warning, "demand", "no pool serves", "a,b")
	report.want(diagnosis.Warning, "head-groups", "built-in", "ComputeNodes")
	report.want(diagnosis.Warning, "head-idle-check", "not asked about", "Z")
	for _, check := range []string{"head-node-list", "head-node-status"} {
		report.want(diagnosis.Warning, check, `NodeState is "Hibernating"`, "A")
		report.want(diagnosis.Warning, check, `NodeHealth is "Unreachable"`, "A")
		report.want(diagnosis.Warning, check, "listed twice", "a")
		for _, words := range []string{"NodeHealth is missing", "Groups is missing", "short host name"} {
			report.want(diagnosis.Warning, check, words, "b.corp")
		}
	}
}

func TestGroupsAndLeftoversAreListed(t *testing.T) {
	cluster := startLab(t, lab.Options{})
	cluster.AddForeignNode("own01", 4, "RENDER")
	cluster.AddStaleEntry("old01", head.Online, "Mesos")
	report := examine(t, settingsFor(t, cluster, "pools: [{node_group: Render}, {node_group: MPI}]"))
	report.want(diagnosis.OK, "group", "Mesos: it exists")
	report.want(diagnosis.OK, "group", "Render: it exists")
	report.want(diagnosis.Warning, "group", "MPI: it will be created")
	report.want(diagnosis.Warning, "group-members", "in Error", "OLD01")
}
