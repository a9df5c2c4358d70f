package config

import (
	"strings"
	"testing"
)

const (
	kubeconfig = "{clusters: [{name: c, cluster: {server: 'https://127.0.0.1:1'}}], contexts: [{name: c, context: {cluster: c}}], current-context: c}"
	nodePod    = "spec: {containers: [{name: node, image: 'node:1', args: [--token, one], env: [{name: SITE, value: a}, {name: PASSWORD, value: one}]}]}"
)

func digestOf(t *testing.T, content string, args ...string) string {
	t.Helper()
	return mustLoadFile(t, content, args...).Policy.Pools[0].SetupDigest
}

func digestOfPod(t *testing.T, path, pod string) string {
	t.Helper()
	write(t, "kubeconfig", kubeconfig)
	write(t, path, pod)
	return digestOf(t, strings.Replace(basics, "mesos: m1", "lender: kubernetes", 1), "--kubeconfig", "kubeconfig", "--pod-template", path)
}

// Saved nodes carry these. A new value here would mark every node of an upgraded site as out of date.
func TestSetupDigestsAreTheSameInEveryRelease(t *testing.T) {
	inSiteDir(t)
	wantEqual(t, digestOf(t, basics), "93433aab")
	wantEqual(t, digestOf(t, basics+"env: [A=1]\nuri: [/a.tgz]\nvolume: ['/a:/b:ro']\nuser: hpc\nimage: i\nnode_group: G\nleave_cpu: true\n"), "4f796487")
	wantEqual(t, digestOfPod(t, "pod.yaml", nodePod), "9c04c688")
}

func TestSetupDigestFollowsOnlyTheSetup(t *testing.T) {
	inSiteDir(t)
	plain := digestOf(t, basics)
	seen := map[string]string{plain: "no flag"}
	for _, flag := range []string{
		"--script-path=other.ps1", "--setup-path=other.exe", "--headnode=head2", "--template=T", "--node-group=G", "--user=hpc", "--image=hpc",
		"--env=A=1", "--env=A=2", "--env=B=1", "--uri=/a.tgz", "--volume=/a:/b", "--volume=/a:/b:ro", "--leave-cpu",
		"--script-path=https://h/node.ps1", "--script-path=https://h/node.ps1#sha256=" + strings.Repeat("a", 64),
	} {
		digest := digestOf(t, basics, flag)
		if other, taken := seen[digest]; taken {
			t.Errorf("%s has the digest of %s", flag, other)
		}
		seen[digest] = flag
	}
	for _, flag := range []string{
		"--max-nodes=3", "--idle-timeout=1h", "--kill-grace=1m", "--keep-warm=4h", "--max-node-age=1d", "--priority=2", "--constraint=rack=r1", "--min-cores=8", "--mesos=m2",
	} {
		if digestOf(t, basics, flag) != plain {
			t.Errorf("%s changes the digest", flag)
		}
	}
	wantEqual(t, digestOf(t, basics+"env: [A=1, B=2]\n"), digestOf(t, basics+"env: [B=2, A=1]\n"))
	if digestOf(t, basics+"command: [a, b c]\n") == digestOf(t, basics+"command: [a b, c]\n") {
		t.Error("the bounds of arguments make no difference")
	}
}

func TestSetupDigestTellsNothingOfASecret(t *testing.T) {
	inSiteDir(t)
	for _, setting := range []string{"env: [PASSWORD=%]", "command: [join, --token, a%]", "uri: ['https://h/a.tgz?sig=%']"} {
		with := func(secret string) string {
			return digestOf(t, basics+strings.Replace(setting, "%", secret, 1)+"\n", "--allow-insecure=task-secrets")
		}
		wantEqual(t, with("one"), with("two"))
	}
}

func TestSetupDigestFollowsAPodTemplatesContent(t *testing.T) {
	inSiteDir(t)
	plain := digestOfPod(t, "pod.yaml", nodePod)
	for _, same := range []string{
		"# A note.\nkind: PodTemplate\ntemplate: {" + nodePod + "}",
		strings.Replace(nodePod, "name: node, image: 'node:1'", "image: 'node:1', resources: {}, name: node", 1),
		strings.Replace(nodePod, "spec: {", "spec: {terminationGracePeriodSeconds: 5, ", 1),
		strings.ReplaceAll(nodePod, "one", "two"),
	} {
		if digestOfPod(t, "moved.yaml", same) != plain {
			t.Errorf("another digest for %s", same)
		}
	}
	for from, to := range map[string]string{"node:1": "node:2", "value: a": "value: b", "spec: {": "spec: {hostNetwork: true, "} {
		if digestOfPod(t, "pod.yaml", strings.Replace(nodePod, from, to, 1)) == plain {
			t.Errorf("the same digest with %q", to)
		}
	}
}
