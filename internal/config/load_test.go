package config

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
)

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestFivePositionalsAsPasted(t *testing.T) {
	inSiteDir(t)
	s, err := load(t, "--mesos", "m1, m2:5051", "--mesos", "https://m3", "--node_group", "Big Iron",
		"\u202a\"C:\\Program Files\\node.ps1\"", `\\head1\REMINST\setup.exe`, "head1, head2",
		"\u200e01 23 45 67 89 ab cd ef 01 23 45 67 89 ab cd ef 01 23 45 67", `"client.pem"`)
	check(t, err)

	wantEqual(t, FrameworkOf(s), framework.Config{
		Masters: []string{"m1", "m2:5051", "https://m3"}, Name: "hpcpool-head1_head2-Big Iron", Roles: []string{"*"},
		FailoverTimeout: 520 * 7 * 24 * time.Hour, Checkpoint: true,
	})
	wantEqual(t, s.Policy, grow.Config{PollInterval: time.Second, OwnerGroup: "Mesos", DefaultGroups: []string{"ComputeNodes", "LinuxNodes"}, NameLength: 15, Pools: []grow.Pool{{
		Name: "big-iron", NodeGroup: "Big Iron", DemandKeys: []string{"big iron"}, Role: "*", OS: "windows_server",
		Limits:          grow.Limits{MaxNodes: grow.Unlimited, MaxCores: grow.Unlimited},
		MaxProvisioning: grow.Unlimited, MaxDraining: 500,
		SettleTime: 10 * time.Second, IdleTimeout: 3 * time.Minute, ProvisionTimeout: 15 * time.Minute,
		HeartbeatTimeout: 5 * time.Minute, QuarantineTime: time.Minute, MaintenanceNotice: time.Hour,
		Headroom: grow.Headroom{Percent: 5}, SetupDigest: "72d1d136",
	}}})
	wantEqual(t, s.Setups, map[string]Setup{"big-iron": {
		Template: "Default ComputeNode Template", KillGrace: 30 * time.Second,
		Command: framework.Command{Args: []string{
			"powershell.exe", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", `C:\Program Files\node.ps1`,
			"-setupPath", `\\head1\REMINST\setup.exe`, "-headnode", "head1,head2", "-sslthumbprint", testThumbprint,
		}},
	}})
	wantEqual(t, s.HeadURLs, []string{"https://head1", "https://head2"})
	stateDir, err := filepath.Abs("hpcpool-state")
	check(t, err)
	if s.Head == nil || s.ClientCertificate == nil || s.StateDir != stateDir || s.Listen != "127.0.0.1:8350" ||
		s.LogMaxBytes != 20<<20 || s.LogFiles != 10 || s.LogFormat != "auto" || s.SummaryInterval != time.Minute ||
		s.ZKSessionTimeout != 10*time.Second || s.Warnings != nil {
		t.Errorf("got %+v", s)
	}
}

func TestPrecedence(t *testing.T) {
	inSiteDir(t)
	t.Setenv("HPCPOOL_MIN_CORES", "2")
	t.Setenv("HPCPOOL_MIN_GPUS", "2")
	t.Setenv("HPCPOOL_PRIORITY", "2")
	t.Setenv("HPCPOOL_HEADNODE", "from-variable")
	t.Setenv("HPCPOOL_ENV", "A=1,2\r\nB=\n")
	s := mustLoadFile(t, basics+"min_cores: 1\nmin_gpus: 1\nmin_nodes: 1\nenv: C=3\npools:\n- priority: 4\n",
		"--min-cores", "3", "--priority", "3", "a.ps1", "b.exe", "from-argument", testThumbprint, "client.pem")

	got := map[string]string{}
	for _, value := range s.Effective.Pools[0].Values {
		got[value.Key] = strings.Join(value.Texts, " ") + " from " + value.From
	}
	for key, want := range map[string]string{
		"priority": "4 from site.yaml:12", "headnode": "from-argument from argument 3 (headnode)", "min_cores": "3 from --min-cores",
		"min_gpus": "2 from HPCPOOL_MIN_GPUS", "env": "A=1,2 B= from HPCPOOL_ENV", "min_nodes": "1 from site.yaml:9", "spare_nodes": "0 from default",
	} {
		wantEqual(t, got[key], want)
	}
	if p := s.Policy.Pools[0]; p.Priority != 4 || p.MinCores != 3 || p.MinGPUs != 2 || p.Limits.MinNodes != 1 {
		t.Errorf("got %+v", p)
	}
	wantLines(t, s.Warnings, "--priority: it has no effect")
}

func TestPoolsDeriveWhatIsLeftOut(t *testing.T) {
	inSiteDir(t)
	s := mustLoadFile(t, basics+`
node_group: A
pools:
  - {role: zoo, all_or_nothing: yes, leave_cpu: true, min_memory: 1.5g, max_nodes: unlimited, drain_timeout: 1d}
  - node_group: ""
    os: linux
    script_path: https://files/a/node.sh?v=2
    headnode: inner
    uri: ['https://files/agent.tgz?v=2', ftps://nn/x]
  - {name: plain, node_group: B, os: linux, script_path: /opt/join, demand_keys: [B, "C, b"], role: hpc}
  - {name: fixed, demand_keys: [], command: [run me, "", 007], image: alpine, volume: 'D:\a:C:\b:ro', user: hpc, env: [A=b=c]}
`)
	tail := func(head string) []string {
		return []string{"-setupPath", "setup.exe", "-headnode", head, "-sslthumbprint", testThumbprint}
	}
	wantEqual(t, s.Setups["default"], Setup{Template: "LinuxNode Template", KillGrace: 30 * time.Second, Command: framework.Command{
		Args: append([]string{"bash", "./node.sh"}, tail("inner")...),
		URIs: []framework.URI{
			{Value: "https://files/a/node.sh?v=2", OutputFile: "node.sh", Executable: true},
			{Value: "https://files/agent.tgz?v=2", OutputFile: "agent.tgz", Extract: true},
			{Value: "ftps://nn/x", Extract: true},
		},
	}})
	wantEqual(t, s.Setups["plain"].Command.Args, append([]string{"/opt/join"}, tail("head1")...))
	wantEqual(t, s.Setups["fixed"].Command, framework.Command{
		Args: []string{"run me", "", "007"}, Image: "alpine", User: "hpc", Env: []framework.EnvVar{{Name: "A", Value: "b=c"}},
		Volumes: []framework.Volume{{HostPath: `D:\a`, ContainerPath: `C:\b`, ReadOnly: true}},
	})
	for i, want := range [][]string{{"a"}, {"default", "computenodes", "mesos", "linuxnodes"}, {"b", "c"}, nil} {
		wantEqual(t, s.Policy.Pools[i].DemandKeys, want)
	}
	wantEqual(t, FrameworkOf(s).Roles, []string{"*", "hpc", "zoo"})
	wantEqual(t, FrameworkOf(s).Name, "hpcpool-head1-A")
	if p := s.Policy.Pools[0]; p.GatherTime != 30*time.Second || p.MinMemoryMB != 1536 || p.Limits.MaxNodes != grow.Unlimited ||
		p.DrainTimeout != 24*time.Hour || p.Schedule != nil || s.Setups["a"].LeaveCPUs != 0.1 {
		t.Errorf("got %+v and %+v", p, s.Setups["a"])
	}
}

func TestCommandAndPinNeedNoScriptOrThumbprint(t *testing.T) {
	inSiteDir(t)
	s := mustLoadFile(t, "mesos: m\nheadnode: h\nclient_cert: client.pem\nhead_ca: client.pem\ncommand: [join]\n")
	if slices.ContainsFunc(s.Effective.Site, func(v Value) bool { return v.Key == "head_pin" }) {
		t.Error("there is a pin, although an authority is given")
	}
}

func TestFlagsThatAreValid(t *testing.T) {
	inSiteDir(t)
	for _, off := range []string{"off", "OFF", ""} {
		wantEqual(t, mustLoadFile(t, basics, "--listen", off).Listen, "")
	}
	s := mustLoadFile(t, basics, "--listen", "[::1]:0", "--mesos", "zk://a:2181,b:2181/mesos", "--state", "zk://a,b/hpcpool", "--allow-insecure", "open-state",
		"--dry-run", "--framework-id", "f-1", "--mesos-ca", "client.pem", "--drain-timeout", "0", "-g", "",
		"--ssl-thumbprint", strings.ToLower(testThumbprint), "a.ps1", "b", "h", testThumbprint, "client.pem")
	wantEqual(t, FrameworkOf(s).Masters, []string{"zk://a:2181,b:2181/mesos"})
	if s.Listen != "[::1]:0" || s.StateURL != "zk://a,b/hpcpool" || !s.Policy.DryRun || FrameworkOf(s).ID != "f-1" || FrameworkOf(s).TLS.RootCAs == nil {
		t.Errorf("got %+v", s)
	}
}

func TestBadFlagsNameTheFlagAndTheMend(t *testing.T) {
	inSiteDir(t)
	for _, test := range [][3]string{
		{"idle-timeout", "90", "write 90s"}, {"idle-timeout", "600w", "or less"}, {"poll-interval", "5ms", "10ms or more"},
		{"failover-timeout", "0", "kills every node"}, {"min-memory", "64", "64GB"}, {"log-max-size", "1k", "1MB or more"},
		{"max-nodes", "-1", `"none" for no limit`}, {"max-draining", "0", "1 or more"}, {"min-nodes", "1,000", "digits only"},
		{"min-cores", "99999999999999999999", "too large"}, {"dry-run", "maybe", "true"}, {"head-tls-max", "1.1", "1.2 or 1.3"},
		{"headnode", "https://head1", "--head-url"}, {"headnode", "head1:443", "--head-url"}, {"headnode", "a;b", "commas"},
		{"ssl-thumbprint", "abc", "40 hex digits"}, {"head-url", "http://head1", "use https"}, {"head-url", ",", "no URL"},
		{"mesos", "m:x", "port"}, {"mesos", "", "no Mesos master"}, {"state", "/var/lib", "--state-dir"}, {"state", "zk://a", "path"},
		{"listen", "8350", "host:port"}, {"listen", ":http", "port from 0"}, {"role", "a b", "space"},
		{"node-group", strings.Repeat("ü", 65), "65 characters"}, {"os", "", "empty"}, {"template", "a\x1b[2J", "control character"},
		{"script-path", "https://files/", "file name"}, {"script-path", "ftp://files/a.ps1", "http"}, {"script-path", "-c", "option"},
		{"env", "A", "NAME=value"}, {"env", "A = b", "spaces"}, {"env", "A=" + strings.Repeat("x", 9000), "8 KiB"},
		{"volume", `C:\data`, "both paths"}, {"volume", "/data:ro", "both paths"}, {"constraint", "rack", "name=a"},
		{"zk-session-timeout", "20ms", "100ms or more"}, {"state-dir", "~/state", "full path"},
		{"client-cert", "absent.pem", "does not exist"}, {"head-ca", ".", "directory"}, {"demand-keys", strings.Repeat("a,", 201), "limit of 200"},
	} {
		_, err := loadFile(t, basics, "--"+test[0]+"="+test[1])
		wantErrors(t, err, "--"+test[0]+": …"+test[2])
	}
}

func TestAllOrNothingAllowsNoProvisioningLimit(t *testing.T) {
	inSiteDir(t)
	_, err := loadFile(t, basics, "--all-or-nothing", "--max-provisioning", "2")
	wantErrors(t, err, "--max-provisioning: …all-or-nothing")
}

func TestPastedQuotesAreNoPartOfAName(t *testing.T) {
	inSiteDir(t)
	s := mustLoadFile(t, basics, "--template", `"My Template"`, "--framework-id", "'abc-0000'", "-g", `"Render"`)
	if got := []string{s.Setups["render"].Template, FrameworkOf(s).ID, s.Policy.Pools[0].NodeGroup}; !slices.Equal(got, []string{"My Template", "abc-0000", "Render"}) {
		t.Errorf("got %q", got)
	}
}

func TestEveryErrorComesAtOnce(t *testing.T) {
	inSiteDir(t)
	t.Setenv("HPCPOOL_MAX_NODES", "many")
	_, err := load(t, "--settle-time", "5")
	wantErrors(t, err, "HPCPOOL_MAX_NODES: ", "--settle-time: ", "--script-path: it is missing", "--setup-path: it is missing",
		"--ssl-thumbprint: it is missing", "--mesos: it is missing…HPCPOOL_MESOS", "--headnode: it is missing", "--client-cert: it is missing")
}

func TestBadPositionals(t *testing.T) {
	inSiteDir(t)
	_, err := load(t, "--mesos", "m", `C:\Program`, `Files\a.ps1`, "b", "h", testThumbprint, "client.pem")
	wantErrors(t, err, "arguments: 6 given…quotes")
	_, err = load(t, "--mesos", "m", "--headnode", "other", "a.ps1", "b", "h", testThumbprint, "client.pem")
	wantErrors(t, err, "argument 3 (headnode): h contradicts --headnode other")
}

func TestWarnings(t *testing.T) {
	inSiteDir(t)
	writeCertificate(t, "old.pem", time.Date(2020, 1, 2, 0, 0, 0, 0, time.UTC))
	for args, want := range map[string]string{
		"--client-cert old.pem":         "--client-cert: the certificate expired on 2020-01-02",
		"--max-nodes 0":                 "--max-nodes: 0 lets pool default borrow nothing",
		"--max-cores 0":                 "--max-cores: 0 lets pool default borrow nothing",
		"--max-nodes 1 --spare-nodes 2": "--spare-nodes: ",
		"--max-cores 8 --min-cores 16":  "--max-cores: 8 is less than one machine",
		"--gather-timeout 1m":           "--gather-timeout: it has no effect",
		"-g Рендер":                     "--node-group: the pool's name is ------",
		"--failover-timeout 1m":         "--failover-timeout: …kills every node",
		"-g A,B":                        "--node-group: …one group",
		"--os linux":                    "site.yaml:5: script_path: …PowerShell script",
		"--script-path node.sh":         "--script-path: …only a .ps1",
	} {
		wantLines(t, mustLoadFile(t, basics, strings.Fields(args)...).Warnings, want)
	}
}

func TestNeedsRestart(t *testing.T) {
	inSiteDir(t)
	write(t, "secret", "one")
	writeCertificate(t, "ca.pem", time.Now())
	const site = basics + "mesos_principal: p\nmesos_secret_file: secret\nmesos_ca: ca.pem\nstate: zk://u:one@z/s\nallow_insecure: zookeeper\n"
	before := mustLoadFile(t, site)

	same := site + "poll_interval: 2s\nidle_timeout: 1m\nfailover_timeout: 3640 days\npools: [{role: a, headnode: h2, setup_path: b}, {node_group: g}]\n"
	wantEqual(t, len(before.NeedsRestart(mustLoadFile(t, same))), 0)
	wantEqual(t, before.NeedsRestart(mustLoadFile(t, site, "--headnode", "h2", "--dry-run", "--listen", "off", "--state", "zk://u:two@z/s")),
		[]string{"dry-run", "headnode", "listen", "state"})

	write(t, "secret", "two")
	writeCertificate(t, "ca.pem", time.Now())
	wantLines(t, before.NeedsRestart(mustLoadFile(t, site, "--mesos-pin", testThumbprint, "--mesos-client-cert", "client.pem")))

	plain, secured := mustLoadFile(t, basics), mustLoadFile(t, basics, "--mesos-ca", "ca.pem", "--listen-cert", "client.pem")
	wantEqual(t, plain.NeedsRestart(secured), []string{"the listener's use of TLS", "the use of TLS with Mesos"})
	wantEqual(t, secured.NeedsRestart(plain), plain.NeedsRestart(secured))
}

func TestARenewedCertificateNeedsANewHeadButNoRestart(t *testing.T) {
	inSiteDir(t)
	writeCertificate(t, "ca.pem", time.Now())
	before := mustLoadFile(t, basics)
	wantEqual(t, before.NeedsNewHead(mustLoadFile(t, basics+"idle_timeout: 1m\n")), false)

	wantNewHead := func(next *Settings) {
		t.Helper()
		wantEqual(t, before.NeedsNewHead(next), true)
		wantLines(t, before.NeedsRestart(next))
	}
	wantNewHead(mustLoadFile(t, basics, "--ssl-thumbprint", strings.Repeat("5", 40)))
	wantNewHead(mustLoadFile(t, basics, "--head-ca", "ca.pem"))
	writeCertificate(t, "client.pem", time.Now().AddDate(2, 0, 0))
	wantNewHead(mustLoadFile(t, basics))
}

func TestTheFrameworkCanDoWithoutRootOnlyIfNoSetupNeedsIt(t *testing.T) {
	inSiteDir(t)
	for pools, want := range map[string]string{
		"[{node_group: a, os: linux, user: hpc}, {node_group: b, os: linux, user: other}]": "hpc",
		"[{node_group: a}, {node_group: b, os: linux, user: hpc}]":                         "hpc",
		"[{node_group: a, os: linux, user: hpc}, {node_group: b, os: linux}]":              "",
		"[{node_group: a, user: root}]":                                                    "",
	} {
		wantEqual(t, FrameworkOf(mustLoadFile(t, basics+"pools: "+pools+"\n")).NonRootUser, want)
	}
}
