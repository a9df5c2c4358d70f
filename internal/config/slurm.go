package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/hpcpool/hpcpool/hpcclient/slurm"
	"github.com/hpcpool/hpcpool/internal/text/textfile"
)

// The kinds of head node.
const (
	HPCPack = "hpcpack"
	Slurm   = "slurm"
)

// particular lists the settings that only one kind of head has a use for.
var particular = map[string][]string{
	HPCPack: {
		"client-cert", "client-cert-password-file", "client-cert-password", "head-pin", "head-tls-max",
		"setup-path", "ssl-thumbprint", "template",
	},
	Slurm: {"head-token-file", "head-user", "scontrol", "partition", "features"},
}

var (
	featureForm = regexp.MustCompile(`^\w[\w.-]*$`)
	feature     = textKind("name", func(text string) (string, error) {
		name, err := parseWord(text)
		if err == nil && (!featureForm.MatchString(name) || len(name) > maxNameLength) {
			err = fmt.Errorf("%q cannot be a Slurm node's feature: use one name of at most %d ASCII letters, digits, underscores, dots and hyphens", name, maxNameLength)
		}
		return name, err
	})
)

// checkHeadType tells of settings that are for the other kind of head.
func (l *loading) checkHeadType(o outcomes) {
	for _, name := range particular[Slurm] {
		if l.site.HeadType == HPCPack && o.given(name) {
			l.fail(o[name].from, "it is for Slurm: add --head-type slurm (head_type in a file), or leave it out")
		}
	}
	for _, name := range particular[HPCPack] {
		if l.site.HeadType == Slurm && o.given(name) {
			l.warn(o[name].from, "it is for HPC Pack, and has no effect on Slurm: leave it out")
		}
	}
}

// completeForSlurm sets the defaults that differ from HPC Pack's.
func (p *pool) completeForSlurm() {
	if !p.outcomes.given("os") {
		p.OS = "linux"
		p.outcomes.derive("os", p.OS)
	}
	if !p.outcomes.given("partition") && p.NodeGroup != "" {
		p.Partition = p.NodeGroup
		p.outcomes.derive("partition", p.Partition)
	}
	features := []string{ownerGroup}
	for _, name := range append([]string{p.Partition, p.NodeGroup}, p.Features...) {
		if name != "" {
			features = append(features, name)
		}
	}
	p.Features = withoutRepeats(features)
}

func (p *pool) slurmArguments() []string {
	args := []string{"-features", strings.Join(p.Features, ",")}
	if p.headnode != "" {
		args = append(args, "-headnode", p.headnode)
	}
	return args
}

func (f *findings) checkSlurmPool(p *pool) {
	if p.NodeGroup == "" {
		f.require(p.outcomes, p.from, "partition", "the Slurm partition that the pool grows")
	} else if _, err := feature.parse(p.NodeGroup); err != nil && p.outcomes.sound("node-group") {
		f.fail(p.at("node-group"), "%v", err)
	}
	if p.isWindows() {
		f.fail(p.at("os"), "Slurm's nodes cannot run %s: name a Linux system", p.OS)
	}
	if strings.Count(p.headnode, ",") > 1 && !p.outcomes.given("command") {
		f.fail(p.at("headnode"), "slurmd asks at most two heads for its configuration: name the primary and one backup")
	}
}

func (l *loading) buildSlurm() {
	s, o := &l.site, l.outcomes
	l.require(o, origin{}, "head-url", "slurmrestd's URL, such as unix:///run/slurmrestd/socket")
	l.require(o, origin{}, "head-token-file", "a file that holds the output of 'scontrol token'")
	config := slurm.Config{
		Insecure: s.consent, Authorities: l.authorities("head-ca", s.headCA), Timeout: s.headTimeout,
		TokenFile: l.headTokenFile(), User: s.headUser, Scontrol: s.scontrol,
		OwnerFeature: ownerGroup, Partitions: map[string][]string{},
	}
	for _, p := range s.Policy.Pools {
		for _, key := range p.DemandKeys {
			config.Partitions[key] = s.Setups[p.Name].Features
		}
	}
	l.fix("partition", fmt.Sprint(config.Partitions))

	if !o.given("head-url") || !o.sound("head-url") {
		return
	}
	if len(s.HeadURLs) != 1 {
		l.fail(o["head-url"].from, "it has %d URLs: give one, since slurmrestd itself finds the active slurmctld", len(s.HeadURLs))
		return
	}
	config.URL = s.HeadURLs[0]
	head, err := slurm.New(config)
	if err == nil && head.Socket() != "" {
		err = checkSocketFolder(filepath.Dir(head.Socket()))
	}
	if err != nil {
		l.fail(o["head-url"].from, "%v", err)
		return
	}
	s.Head = head
}

// checkSocketFolder judges a missing folder by who could make it, since slurmrestd may start later.
func checkSocketFolder(path string) error {
	info, err := os.Stat(path)
	if parent := filepath.Dir(path); errors.Is(err, fs.ErrNotExist) && parent != path {
		return checkSocketFolder(parent)
	}
	if err == nil && info.Mode()&0o022 != 0 && runtime.GOOS != "windows" {
		return fmt.Errorf("others can write to %s, so another program could put its socket there and get the token: give slurmrestd a folder of its own, with mode 0750", path)
	}
	return nil
}

// headTokenFile checks only that the file can be read, since its content is replaced from time to time.
// It never returns "", so that a missing path hides no fault of the URL.
func (l *loading) headTokenFile() string {
	const limit = 64 << 10
	path, from := l.site.headTokenFile, l.outcomes["head-token-file"].from
	if path != "" {
		if _, err := textfile.ReadRaw(path, limit); err != nil {
			l.failToRead(from, err)
		}
	}
	return cmp.Or(path, os.DevNull)
}
