package e2e

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
	"github.com/hpcpool/hpcpool/internal/testing/testneed"
)

// whileOpen gives a file a mode for the length of a call.
func (s *site) whileOpen(path string, mode fs.FileMode, try func()) {
	s.t.Helper()
	before, err := os.Stat(path)
	s.must(err)
	s.must(os.Chmod(path, mode))
	try()
	s.must(os.Chmod(path, before.Mode()))
}

func TestEveryCommandRefusesAFileThatIsOpenToOthers(t *testing.T) {
	s := newSite(t, lab.Options{})
	s.must(os.Mkdir(s.stateDir, 0o700))
	secret, config := s.write("secret", "hunter2"), s.write("site.yaml", "max_nodes: 1")
	withLogin := s.write("login.yaml", "state: zk://hpc:hunter2@127.0.0.1:1/hpcpool")
	key, authority := s.writeLocalhostCertificate(), s.write("ca.pem", string(s.CertificatePEM))
	slurm := []string{"--head-type", "slurm", "--partition", "p", "--head-token-file", secret}
	scontrol := s.write("scontrol", "")
	s.must(os.Chmod(scontrol, 0o700))
	for _, test := range []struct {
		path  string
		mode  fs.FileMode
		chmod string
		flags []string
	}{
		{s.certificate, 0o644, "600", nil},
		{secret, 0o604, "600", []string{"--client-cert-password-file", secret}},
		{secret, 0o644, "600", []string{"--mesos-principal", "hpc", "--mesos-secret-file", secret}},
		{secret, 0o644, "600", slurm},
		{scontrol, 0o777, "go-w", append(slurm, "--scontrol", scontrol)},
		{secret, 0o644, "600", []string{"--listen", "127.0.0.1:0", "--token-file", secret}},
		{key, 0o644, "600", []string{"--listen-cert", key}},
		{key, 0o644, "600", []string{"--listen-cert", authority, "--listen-key", key}},
		{authority, 0o666, "go-w", []string{"--head-ca", authority}},
		{config, 0o666, "go-w", []string{"--config", config}},
		{withLogin, 0o644, "600", []string{"--config", withLogin}},
		{s.stateDir, 0o777, "go-w", nil},
		{s.write("state/state.db", ""), 0o666, "go-w", nil},
		{s.dir, 0o777, "go-w", nil},
	} {
		s.whileOpen(test.path, test.mode, func() {
			for _, command := range []string{"check-config", "doctor", "run", "teardown"} {
				wantEnd(t, testbin.Start(t, s.commandLine(command, test.flags...)...), 2, "chmod "+test.chmod+" "+test.path)
			}
		})
	}
	s.whileOpen(secret, 0o644, func() {
		p := testbin.Start(t, "exec", "--mesos", s.MesosURL, "--mesos-principal", "hpc", "--mesos-secret-file", secret, "true")
		wantEnd(t, p, 2, "chmod 600 "+secret)
	})
	wantSame(t, "frameworks", len(s.Snapshot().Frameworks), 0)
}

func TestATokenThatAnotherAccountPutThereIsRefused(t *testing.T) {
	s := newSite(t, lab.Options{})
	s.must(os.Mkdir(s.stateDir, 0o700))
	token := s.write("state/token", "a-token-that-another-knows")
	if err := os.Chown(token, 54321, 54321); err != nil {
		testneed.Missing(t, "the right to give a file away", "run it as root")
	}
	wantEnd(t, s.run("--listen", "127.0.0.1:0"), 2, token+" belongs to the account 54321", "chown root "+token)
}

func TestAFileThatIsOpenedLaterCostsNoNode(t *testing.T) {
	s := newSite(t, lab.Options{})
	d := s.openDesk()
	job := s.startJob(lab.Job{Cores: 8})
	s.whileOpen(s.certificate, 0o644, func() { d.says("reload", 2, "chmod 600 "+s.certificate) })
	s.whileOpen(s.stateDir, 0o777, func() {
		d.controller.WaitLine(ofKind("alert"), because("file-exposed"), "chmod go-w "+s.stateDir)
		d.says("status", 2, "chmod go-w "+s.stateDir)
		d.wantReply("POST /api/v1/pause", http.StatusUnauthorized, "token", "Authorization", "Bearer "+s.readState("token"))
	})
	d.says("reload", 0)
	s.windDown(1, job)
}

func TestAReplacedTokenHoldsAndTheOldOneIsLogged(t *testing.T) {
	s := newSite(t, lab.Options{})
	d := s.openDesk()
	const resume, replacement = "POST /api/v1/resume", "a-token-of-the-operators-own"
	old := s.readState("token")
	s.must(os.Rename(s.write("token.new", replacement), filepath.Join(s.stateDir, "token")))
	d.says("reload", 0)
	d.wantReply(resume, http.StatusOK, "changed", "Authorization", "Bearer "+replacement)
	for range 5 {
		d.wantReply(resume, http.StatusUnauthorized, "token", "Authorization", "Bearer "+old)
	}
	d.controller.WaitLine(because("token-refused"), "1 request, the last from 127.0.0.1:")

	s.must(os.Remove(filepath.Join(s.stateDir, "token")))
	d.wantReply(resume, http.StatusUnauthorized, "token", "Authorization", "Bearer "+replacement)
	wantSame(t, "lines about wrong tokens", len(d.controller.Lines(because("token-refused"))), 1)
}
