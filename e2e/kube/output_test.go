//go:build linux

package kube

import (
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hpcpool/hpcpool/internal/testing/testbin"
	"github.com/hpcpool/hpcpool/internal/testing/testkube"
)

const (
	deniedMount = "mount.nfs: access denied"
	// noisySetup writes a line of 2 MB, escape codes, bytes that are not UTF-8 and a secret first.
	noisySetup = `printf '%2000000s\n\033[2J\377\n' x; echo login $SHARE_PASSWORD; echo '` + deniedMount + `'; `
	hanging    = "trap exit TERM; sleep infinity & wait"
)

func TestSetupOutputWithARealKubelet(t *testing.T) {
	t.Parallel()
	testkube.Run(t, testkube.Options{Kubelets: 1, Program: true}, func(c *testkube.Cluster) {
		for _, s := range []scenario{
			{"a failed setup needs no right to logs", func(r *rig) { r.allowLogs(false).wantOutputShown("exit 32") }},
			{"a setup that ends well without a node", func(r *rig) { r.allowLogs(true).wantOutputShown("exit 0") }},
			{"a setup that times out", func(r *rig) { r.allowLogs(true).wantOutputShown(hanging) }},
			{"a missing right is named", missingLogRightIsNamed},
			{"a log that never comes holds up no kill", silentLogHoldsUpNoKill},
		} {
			t.Run(s.name, func(t *testing.T) { s.run(newRigThatNeverJoins(t, c)) })
		}
	})
}

// newRigThatNeverJoins has no [podWatch], which would have each running pod join the head.
func newRigThatNeverJoins(t *testing.T, c *testkube.Cluster) *rig {
	t.Helper()
	r := newHeadRig(t, c)
	r.makeAccount()
	r.proxy = r.newProxy()
	r.set("--kubeconfig", r.proxy.kubeconfig)
	return r.on("n1")
}

// allowLogs replaces the account's rights in its namespace.
func (r *rig) allowLogs(allowed bool) *rig {
	r.Helper()
	resources := "pods, configmaps, events, resourcequotas, poddisruptionbudgets, leases"
	if allowed {
		resources += ", pods/log"
	}
	r.ask(http.MethodPut, rbacPath+"/namespaces/$NS/roles/$NS", `{metadata: {name: $NS}, rules: [{apiGroups: ["*"], resources: [`+resources+`], verbs: ["*"]}]}`)
	return r
}

func (r *rig) startSetup(ending string) *testbin.Process {
	r.Helper()
	r.setTemplate("spec:\n  containers:\n  - env: [{name: SHARE_PASSWORD, value: opensesame}]\n    command:\n    - bash\n    - -c\n    - |\n      " + noisySetup + ending)
	r.set("--listen", "127.0.0.1:0")
	r.submit()
	p := r.start("run", "--config", r.write("site.yaml", "provision_timeout: 1h"))
	if ending == hanging {
		// Only now may its time run out, however slow the kubelet is.
		r.await("the setup's last line", func() bool {
			log, _ := r.try(http.MethodGet, podsPath+"/"+podFor("n1")+"/log?tailLines=1", "") // It fails until the pod runs.
			return strings.Contains(string(log), deniedMount)
		})
		r.write("site.yaml", "provision_timeout: 1s")
		p.Signal(syscall.SIGHUP)
	}
	return p
}

func (r *rig) wantOutputShown(ending string) {
	r.Helper()
	p := r.startSetup(ending)
	if line := p.WaitLine(withReason("setup-output")); !strings.Contains(line, `login (hidden)\n`+deniedMount+`\n"`) || len(line) > 8<<10 {
		r.Errorf("the line is %.9000s", line)
	}
	p.WaitLine(withState("closed"))
	letWork(p, summaryGap)
	r.wantExit(testbin.StartCommand(r, testbin.Program(r, r.cluster.Program, "explain", "n1", "--state-dir", filepath.Join(r.dir, "state"))), 0, "| "+deniedMount)
	r.wantNoLine(p, "opensesame")
	r.awaitNothingLeft()
}

func missingLogRightIsNamed(r *rig) {
	r.allowLogs(false).startSetup("exit 0").WaitLine(withReason("setup-output"), r.namespace+"/"+podFor("n1"), "grant get on pods/log")
	r.awaitNothingLeft()
}

func silentLogHoldsUpNoKill(r *rig) {
	release := r.proxy.hold(func(request *http.Request) bool { return strings.HasSuffix(request.URL.Path, "/log") })
	p := r.allowLogs(true).startSetup(hanging)
	p.WaitLine(withState("closed"))
	r.awaitNothingLeft()
	r.wantNoLine(p, withReason("setup-output"))
	release()
	p.WaitLine(withReason("setup-output"), "could not be read", podFor("n1"))
}
