package config

import (
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/internal/security/insecure"
	"github.com/hpcpool/hpcpool/internal/store"
)

var insecureUse = textKind("use", func(text string) (insecure.Use, error) { return insecure.ParseUse(cleanPath(text)) })

// checkExposure applies the consent where no client does so itself.
func (s *Site) checkExposure() {
	if s.StateURL != "" && s.Sound("state") {
		if err := store.CheckZooKeeperAccess(s.StateURL, s.Consent); err != nil {
			s.Fail("state", "%v", err)
		}
	}
	if s.Listen != "" && !s.Given("listen-cert") {
		if err := s.Consent.CheckPlainText(insecure.Listen, s.Listen); err != nil {
			s.Fail("listen", "%v", err)
		}
	}
}

// WarnOfPasswordInFlag is for a setting whose address may hold a login.
func (s *Site) WarnOfPasswordInFlag(name string) {
	if o := s.entries[name]; o.from.rank == byCommandLine && strings.Contains(strings.Join(o.shown, ","), hidden) {
		s.Warn(name, "other users of this machine can read the password in a flag: use %s or the file", Variable(name))
	}
}

func (s *Site) checkTaskSecrets(p *Pool) {
	names := []string{"script-path"}
	for _, head := range p.heads {
		for _, row := range head.Rows() {
			names = append(names, row.Name)
		}
	}
	for _, name := range append(names, "uri", "env", "command") {
		if err := checkHidden(p.entries[name].shown, s.Consent); err != nil {
			p.Fail(name, "%v", err)
		}
	}
}

// CheckTaskSecrets refuses a command that would show a secret to other users of Mesos.
func CheckTaskSecrets(command framework.Command, consent insecure.Consent) error {
	shown := HideInArguments(command.Args)
	for _, variable := range command.Env {
		shown = append(shown, showEnv(variable))
	}
	for _, file := range command.URIs {
		shown = append(shown, showURI(file))
	}
	return checkHidden(shown, consent)
}

func checkHidden(shown []string, consent insecure.Consent) error {
	if slices.ContainsFunc(shown, func(text string) bool { return strings.Contains(text, hidden) }) {
		return consent.Check(insecure.TaskSecrets)
	}
	return nil
}
