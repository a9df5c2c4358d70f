package config

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/hpcclient/slurm"
)

// slurmBasics is a file of five lines that lacks only a partition.
const slurmBasics = "head_type: slurm\nmesos: m1\nhead_url: http://localhost:6820\nhead_token_file: token\nscript_path: /opt/slurm-node.sh\n"

func inSlurmSiteDir(t *testing.T) {
	t.Helper()
	inSiteDir(t)
	write(t, "token", "not read until the first request")
}

func TestSlurmPoolsFollowFromTheirPartitions(t *testing.T) {
	inSlurmSiteDir(t)
	s := mustLoadFile(t, slurmBasics+`pools:
  - partition: Burst
  - node_group: gpu
    features: [a100, gpu]
    headnode: head1,head2
`)
	if _, ok := s.Head.(*slurm.Client); !ok || s.ClientCertificate != nil || FrameworkOf(s).Name != "hpcpool-slurm" {
		t.Errorf("the head is a %T, the certificate %v and the framework %s", s.Head, s.ClientCertificate, FrameworkOf(s).Name)
	}
	var pools []string
	for _, p := range s.Policy.Pools {
		pools = append(pools, strings.Join(slices.Concat([]string{p.Name, p.OS}, p.DemandKeys, s.Setups[p.Name].Command.Args), " ")+";")
	}
	wantLines(t, pools,
		"burst linux burst bash /opt/slurm-node.sh -features Mesos,Burst;",
		"gpu linux gpu bash /opt/slurm-node.sh -features Mesos,gpu,a100 -headnode head1,head2;")
	wantLines(t, s.Warnings)
}

func TestSlurmSettingsThatCannotWork(t *testing.T) {
	inSlurmSiteDir(t)
	for flags, want := range map[string]string{
		"--head-url http://head1:6820":                 "--head-url…--allow-insecure head",
		"--head-url https://head1,https://head2":       "--head-url…it has 2 URLs",
		"--head-token-file absent":                     "--head-token-file…absent",
		"--os windows_server --script-path /opt/a.ps1": "--os…cannot run windows_server",
		"--features a=b":                               "--features…cannot be a Slurm node's feature",
		"--partition a&b":                              "--partition…cannot be a Slurm node's feature",
		"--headnode h1,h2,h3":                          "--headnode…at most two heads",
	} {
		t.Run(flags, func(t *testing.T) {
			_, err := loadFile(t, slurmBasics+"partition: burst\n", strings.Fields(flags)...)
			wantErrors(t, err, want)
		})
	}
	mustLoadFile(t, slurmBasics+"partition: burst\n", "--head-url", "http://head1:6820", "--head-allow-http")
}

func TestEverySettingThatSlurmLacksIsNamedAtOnce(t *testing.T) {
	inSlurmSiteDir(t)
	_, err := load(t, "--head-type", "slurm", "--mesos", "m1")
	wantErrors(t, err, "--script-path…missing", "--partition…missing", "--head-url…missing", "--head-token-file…missing")
}

func TestSettingsOfTheOtherHeadAreNamed(t *testing.T) {
	inSlurmSiteDir(t)
	_, err := loadFile(t, basics+"partition: burst\n")
	wantErrors(t, err, "site.yaml:7…add --head-type slurm")
	wantLines(t, mustLoadFile(t, slurmBasics+"partition: burst\nclient_cert: client.pem\n").Warnings, "site.yaml:7…no effect on Slurm")
}

func TestPartitionsAndFeaturesNeedANewHeadButNoRestart(t *testing.T) {
	inSlurmSiteDir(t)
	const pools = slurmBasics + "pools:\n  - partition: burst\n"
	before := mustLoadFile(t, pools)
	write(t, "token", "renewed")
	for change, newHead := range map[string]bool{"    max_nodes: 3\n": false, "    features: [ib]\n": true, "  - partition: more\n": true} {
		next := mustLoadFile(t, pools+change)
		wantEqual(t, before.NeedsNewHead(next), newHead)
		wantLines(t, before.NeedsRestart(next))
	}
}

func TestTwoPoolsCannotServeOnePartition(t *testing.T) {
	inSlurmSiteDir(t)
	_, err := loadFile(t, slurmBasics+"partition: burst\npools:\n  - name: a\n  - name: b\n    features: [ib]\n")
	wantErrors(t, err, "site.yaml:…burst")
}

func TestScontrolsPathStartsFromTheFilesFolder(t *testing.T) {
	inSiteDir(t)
	write(t, "etc/token", "not read until the first request")
	for written, want := range map[string]string{
		"bin/scontrol": filepath.Join("etc", "bin", "scontrol"), "./scontrol": filepath.Join("etc", "scontrol"), "scontrol-24": "scontrol-24",
	} {
		write(t, "etc/site.yaml", slurmBasics+"partition: burst\nscontrol: "+written+"\n")
		s, err := load(t, "--config", "etc/site.yaml")
		check(t, err)
		i := slices.IndexFunc(s.Effective.Site, func(v Value) bool { return v.Key == "scontrol" })
		wantEqual(t, s.Effective.Site[i].Texts, []string{want})
	}
	_, err := load(t, "--config", "etc/site.yaml", "--scontrol", "~/bin/scontrol")
	wantErrors(t, err, "--scontrol…only a shell knows")
}
