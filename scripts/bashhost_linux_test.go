package scripts

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha1"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"software.sslmate.com/src/go-pkcs12"

	"github.com/hpcpool/hpcpool/internal/testing/testneed"
)

const pfxPassword = `it's "$ecret"; \n`

// A linuxHost simulates the init system and HPC Pack's setup.py.
type linuxHost struct {
	*machine
	uid         string
	serviceFile string // what setup.py installs: an init script or a unit
	certificate *x509.Certificate
	key         string   // the authentication key that setup.py was given
	restarted   []string // the command that systemd restarts if it is killed
	unmanaged   bool     // systemd does not know that the agent runs
}

func newLinuxHost(t *testing.T) *linuxHost {
	t.Helper()
	h := &linuxHost{machine: newMachine(t, linuxScript), uid: "0", serviceFile: "etc/init.d/hpcagent"}
	h.system = h
	h.command = []string{testneed.Program(t, "install bash", "bash")}
	h.edit("readonly agent_dir=.*", "readonly agent_dir="+h.path("agent"))
	h.edit("readonly etc_dir=.*", "readonly etc_dir="+h.path("etc"))
	h.edit("readonly run_dir=.*", "readonly run_dir="+h.path("run"))
	check(os.MkdirAll(h.path("run/systemd/system"), 0o700))

	// PATH holds nothing else, so the real service commands are out of reach.
	h.env = append(h.env, "PATH="+h.path("bin"))
	check(os.Mkdir(h.path("bin"), 0o700))
	for _, name := range strings.Fields("flock setsid openssl uname cp mv rm mkdir chmod sed grep true stat readlink") {
		check(os.Symlink(testneed.Program(t, "install coreutils, util-linux and openssl", name), h.path("bin/"+name)))
	}
	check(os.Symlink(testneed.Program(t, "install python3", "/usr/bin/python3", "python3"), h.path("bin/python3")))
	for _, name := range strings.Fields("id getconf sleep systemctl systemd-run service update-rc.d") {
		check(os.Symlink(must(filepath.Abs("testdata/standin.sh")), h.path("bin/"+name)))
	}

	h.setup = h.path(`setup "` + hostileName + "/setup.py")
	writeFile(h.setup, string(must(os.ReadFile("testdata/setup.py"))))
	writeFile(h.beside("hpcnodeagent.tar.gz"), "")
	writeFile(h.beside("hpcpack.pfx.password"), pfxPassword+"\n")
	h.issue(pkcs12.Modern, time.Now().Add(time.Hour))
	return h
}

func (h *linuxHost) path(name string) string   { return filepath.Join(h.root, name) }
func (h *linuxHost) beside(name string) string { return filepath.Join(filepath.Dir(h.setup), name) }

// issue puts a new cluster certificate beside setup.py.
func (h *linuxHost) issue(encoder *pkcs12.Encoder, expiry time.Time) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{NotBefore: expiry.Add(-2 * time.Hour), NotAfter: expiry}
	template.Subject.CommonName = "HPC Pack Communication"
	h.certificate = must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))))
	h.thumbprint = fmt.Sprintf("%x", sha1.Sum(h.certificate.Raw))
	writeFile(h.beside("hpcpack.pfx"), string(must(encoder.Encode(key, h.certificate, nil, pfxPassword))))
}

func (h *linuxHost) answer(call []string) (int, string) {
	switch call[0] {
	case "id":
		return 0, h.uid
	case "getconf":
		return 0, machineCPUs
	case "setup.py":
		return h.runSetup(call[1], call[2], call[3], call[5:]), ""
	case "systemd-run":
		if h.watchdogBroken {
			return 1, ""
		}
		command := call[slices.Index(call, h.command[0]):]
		if slices.Contains(call, "--property=Restart=on-failure") {
			h.restarted = command
		}
		h.watchdogs = append(h.watchdogs, h.spawn(command))
		return 0, ""
	}
	return h.control(strings.Join(call, " "))
}

func (h *linuxHost) control(call string) (int, string) {
	agent := h.services["hpcagent"]
	if agent == nil {
		agent = new(service)
	}
	switch call {
	case "systemctl daemon-reload":
	case "systemctl restart hpcagent", "service hpcagent restart":
		agent.running = !h.servicesBroken && h.mayStart()
	case "systemctl stop hpcagent", "service hpcagent stop":
		agent.running = agent.running && h.unmanaged
	case "hpcagent stop":
		agent.running = false
	case "systemctl disable hpcagent", "update-rc.d -f hpcagent remove":
		agent.atBoot, agent.disabled = false, true
	case "systemctl --quiet is-active hpcagent":
		if !agent.running {
			return 3, ""
		}
	case "systemctl --quiet is-enabled hpcagent":
		if !agent.atBoot {
			return 1, ""
		}
	case "hpcagent status":
		if !agent.running {
			return 0, "HPC Pack Linux node agent is not running"
		}
		return 0, "HPC Pack Linux node agent is running"
	default:
		h.t.Errorf("unexpected call: %s", call)
	}
	return 0, ""
}

// mayStart applies the condition in the unit's drop-in, if there is one.
func (h *linuxHost) mayStart() bool {
	dropIn, err := os.ReadFile(h.path("etc/systemd/system/hpcagent.service.d/hpcpool.conf"))
	return err != nil || exists(strings.TrimSpace(strings.TrimPrefix(string(dropIn), "[Unit]\nConditionPathExists=")))
}

func (h *linuxHost) runSetup(verb, file, dir string, args []string) int {
	if file != h.setup {
		h.t.Errorf("setup.py ran as %q, want %q", file, h.setup)
	}
	if verb == "-uninstall" {
		check(os.Remove(h.path(h.serviceFile)))
		clear(h.services)
		return 0
	}
	if exists(h.path(h.serviceFile)) {
		return 0
	}
	flags := map[string]string{}
	for _, arg := range args {
		name, value, _ := strings.Cut(arg, ":")
		flags[name] = value
	}
	pfx, _ := os.ReadFile(filepath.Join(dir, flags["-certfile"]))
	if _, certificate, err := pkcs12.Decode(pfx, flags["-certpasswd"]); err != nil || !certificate.Equal(h.certificate) {
		h.t.Errorf("setup.py was not given the cluster's certificate: %v", err)
	}
	h.key = flags["-authenticationkey"]
	return h.runInstaller(flags["-connectionstring"])
}

func (h *linuxHost) install(heads string) {
	var naming []string
	for head := range strings.SplitSeq(heads, ",") {
		naming = append(naming, "https://"+head+":443/HpcNaming/api/fabric/resolve/singleton/")
	}
	host, _, _ := strings.Cut(must(os.Hostname()), ".")
	writeFile(h.path("agent/nodemanager.json"), string(must(json.Marshal(struct {
		Naming                   []string `json:"NamingServiceUri"`
		Register                 string   `json:"RegisterUri"`
		ClusterAuthenticationKey string
	}{naming, "https://{0}:443/HpcLinux/api/" + host + "/registerrequested", h.key}))))
	writeFile(h.path("agent/certs/nodemanager.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: h.certificate.Raw})))
	check(os.MkdirAll(filepath.Dir(h.path(h.serviceFile)), 0o700))
	check(os.Symlink(must(filepath.Abs("testdata/standin.sh")), h.path(h.serviceFile)))
	h.services["hpcagent"] = &service{running: !h.servicesBroken && h.mayStart(), atBoot: true}
}

func (h *linuxHost) boot() {
	check(os.RemoveAll(h.path("run/hpcpool-node")))
	for _, s := range h.services {
		s.running = s.running && h.mayStart()
	}
}

func (h *linuxHost) revive() {
	if h.restarted != nil {
		h.watchdogs = append(h.watchdogs, h.spawn(h.restarted))
	}
}
