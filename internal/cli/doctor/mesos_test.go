package doctor

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/diagnosis"
	"github.com/hpcpool/hpcpool/internal/lab"
)

func TestEachMasterIsTriedAndTheLeaderNamed(t *testing.T) {
	cluster := startLab(t, lab.Options{})
	standby, err := cluster.Standby(lab.RedirectWithoutScheme)
	must(t, err)
	down := nowhere(t)
	report := examine(t, settingsFor(t, cluster, "", "--mesos", down+","+standby))
	report.wantCounts(0, 1)
	report.want(diagnosis.Warning, "mesos-master", down)
	report.want(diagnosis.OK, "mesos-master", "the leader is "+strings.TrimPrefix(cluster.MesosURL, "http://"))

	examine(t, settingsFor(t, cluster, "", "--mesos", down)).want(diagnosis.Failed, "mesos-master", "--mesos")
	examine(t, settingsFor(t, cluster, "", "--mesos", standby+","+startLab(t, lab.Options{}).MesosURL)).want(diagnosis.Warning, "mesos-leader", "different")
}

func TestARefusedLoginIsNamedAndNoSecretShown(t *testing.T) {
	cluster := startLab(t, lab.Options{Principal: "hpc", Secret: "right-secret"})
	t.Setenv("HPCPOOL_MESOS_SECRET", "wrong-secret")
	refused := examine(t, settingsFor(t, cluster, "mesos_principal: hpc\n"))
	refused.want(diagnosis.Failed, "mesos-login", "--mesos-secret-file")

	zooKeeper := "zk://user:zk-secret@" + nowhere(t)
	unreachable := examineAt(t, settingsFor(t, cluster, "mesos_principal: hpc\n", "--mesos", zooKeeper+"/mesos", "--state", zooKeeper+"/hpcpool"), 200*time.Millisecond, time.Now())
	unreachable.want(diagnosis.Failed, "mesos-master", "/mesos")
	if text := refused.text() + unreachable.text(); strings.Contains(text, "wrong-secret") || strings.Contains(text, "zk-secret") {
		t.Errorf("a secret is shown in:\n%s", text)
	}

	t.Setenv("HPCPOOL_MESOS_SECRET", "right-secret")
	examine(t, settingsFor(t, cluster, "mesos_principal: hpc\n")).wantCounts(0, 0)
}

func TestTheRefusedRoleIsFound(t *testing.T) {
	master := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call, _ := io.ReadAll(r.Body)
		event := `{"type":"SUBSCRIBED","subscribed":{"framework_id":{"value":"f1"},"heartbeat_interval_seconds":15.0}}`
		if bytes.Contains(call, []byte(`"web"`)) {
			// As a real master words it.
			event = `{"type":"ERROR","error":{"message":"Not authorized to register framework  with roles { web }"}}`
		}
		w.Header().Set("Mesos-Stream-Id", "s1")
		fmt.Fprintf(w, "%d\n%s", len(event), event)
	}))
	defer master.Close()
	report := examine(t, settingsFor(t, startLab(t, lab.Options{}), "pools: [{role: hpc}, {role: web, node_group: Web}]", "--mesos", master.URL))
	report.want(diagnosis.OK, "mesos-role", "hpc: ")
	report.want(diagnosis.Failed, "mesos-role", "web: ")
}

func TestAClosedOperatorAPIIsAWarning(t *testing.T) {
	report := examine(t, settingsFor(t, startLab(t, lab.Options{NoOperatorAPI: true}), ""))
	report.wantCounts(0, 1)
	report.want(diagnosis.Warning, "agents", "GET_AGENTS")
}

func TestAgentsAreSortedIntoNowLaterAndNever(t *testing.T) {
	windows := []lab.Attribute{{Name: "os", Value: "windows_server"}}
	cluster := startLab(t, lab.Options{Agents: slices.Concat(
		lab.Machines("cn", 4, 8), lab.Machines("tiny", 1, 2),
		lab.Machines("web", 1, 8, lab.Attribute{Name: "os", Value: "linux"}),
		lab.Machines("liar", 1, 8, lab.Attribute{Name: "cores", Value: "16"}),
		[]lab.Agent{
			{Host: "10.1.2.3", Cores: 8, Attributes: windows},
			{Host: "render-farm-east-1", Cores: 8, Attributes: windows}, {Host: "render-farm-east-2", Cores: 8, Attributes: windows},
		},
	)})
	cluster.Occupy("cn02.lab.example", 1, 128)
	cluster.PartitionAgent("cn03.lab.example", time.Hour)
	cluster.AddForeignNode("cn04", 8)

	report := examine(t, settingsFor(t, cluster, "pools: [{name: general, min_cores: 4}, {name: huge, node_group: Huge}]"))
	report.want(diagnosis.OK, "pool-agents", "general", "cn01.lab.example", "render-farm-east-1", "render-farm-east-2")
	report.want(diagnosis.OK, "pool-busy", "general", "cn02.lab.example")
	report.want(diagnosis.OK, "pool-inactive", "general", "cn03.lab.example")
	report.want(diagnosis.OK, "pool-never", "too-small", "tiny01.lab.example")
	report.want(diagnosis.OK, "pool-never", "wrong-os", "web01.lab.example")
	report.want(diagnosis.Warning, "pool-never", "name-collision", "cn04.lab.example")
	report.want(diagnosis.Warning, "pool-never", "not-whole", "liar01.lab.example")
	report.want(diagnosis.Warning, "pool-never", "bad-host-name", "10.1.2.3")
	report.want(diagnosis.Warning, "node-names", "RENDER-FARM-EAS,", "render-farm-east-1", "render-farm-east-2")
	report.want(diagnosis.Failed, "pool-agents", "huge: no agent can ever be borrowed, mostly for wrong-group; give the agents the attribute node_group")
}

func TestAPoolWhoseAgentsAreAllBusyOnlyWarns(t *testing.T) {
	cluster := startLab(t, lab.Options{Agents: lab.Machines("cn", 1, 8)})
	cluster.Occupy("cn01.lab.example", 1, 128)
	report := examine(t, settingsFor(t, cluster, ""))
	report.wantCounts(0, 1)
	report.want(diagnosis.Warning, "pool-agents", "none is free now")

	examine(t, settingsFor(t, startLab(t, lab.Options{Agents: []lab.Agent{}}), "")).want(diagnosis.Failed, "agents", "lists none")
}
