package config

import (
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/internal/security/insecure"
	"github.com/hpcpool/hpcpool/internal/store"
)

var insecureUse = kind[insecure.Use]{
	label: "use",
	parse: func(text string) (insecure.Use, error) { return insecure.ParseUse(cleanPath(text)) },
	show:  func(use insecure.Use) string { return string(use) },
}

// checkExposure applies the consent where no client does so itself.
func (l *loading) checkExposure() {
	s, o := &l.site, l.outcomes
	if s.StateURL != "" && o.sound("state") {
		if err := store.CheckZooKeeperAccess(s.StateURL, s.consent); err != nil {
			l.fail(o["state"].from, "%v", err)
		}
	}
	if s.Listen != "" && !o.given("listen-cert") {
		if err := s.consent.CheckPlainText(insecure.Listen, s.Listen); err != nil {
			l.fail(o["listen"].from, "%v", err)
		}
	}
}

func (l *loading) checkTaskSecrets(p *pool) {
	for _, name := range []string{"script-path", "setup-path", "uri", "env", "command"} {
		if err := checkHidden(p.outcomes[name].shown, l.site.consent); err != nil {
			l.fail(p.at(name), "%v", err)
		}
	}
}

// CheckTaskSecrets refuses a command that would show a secret to other users of Mesos.
func CheckTaskSecrets(command framework.Command, consent insecure.Consent) error {
	shown := hideInArguments(command.Args)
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
