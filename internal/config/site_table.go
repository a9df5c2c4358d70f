package config

import (
	"slices"

	"github.com/hpcpool/hpcpool/internal/security/insecure"
	"github.com/hpcpool/hpcpool/internal/store"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// DefaultStateDir is where a controller keeps its state unless it is told otherwise.
const DefaultStateDir = "hpcpool-state"

// Site holds the settings that all pools share, during one load.
type Site struct {
	Settings
	scope

	// Defaults has the pool settings that are written outside any pool.
	Defaults *Pool
	Pools    []*Pool

	Consent insecure.Consent
	HeadCA  string

	// heads has a part for each of headTypes.
	heads         []HeadSite
	headType      string
	headAllowHTTP bool
	// lenders has a part for each of lenderTypes.
	lenders    []LenderSite
	lenderType string

	configFile            string
	listenCert, listenKey string

	// policyOnly leaves out what only a controller needs.
	policyOnly bool
}

func newSite() *Site {
	s := &Site{scope: scope{findings: new(findings)}}
	for _, t := range headTypes {
		s.heads = append(s.heads, t.NewSite(s))
	}
	for _, t := range lenderTypes {
		s.lenders = append(s.lenders, t.NewSite(s))
	}
	return s
}

func (s *Site) table() []setting {
	return withRows(slices.Concat([]setting{
		{name: "config", target: into(&s.configFile, localFile), only: notInFile, reloadable: true,
			help: "YAML file of settings and pools"},
		{name: insecure.Flag, target: splitInto((*[]insecure.Use)(&s.Consent), insecureUse, atCommas),
			help: "what to accept although it exposes a secret or the state, with commas between them: " + insecure.Uses},

		{name: "head-url", target: splitInto(&s.HeadURLs, headURL, atCommas),
			help: "where the head's API is, with commas between several heads"},
		{name: "head-type", target: into(&s.headType, oneOf(headTypeNames()...)), fallback: headTypes[0].Name,
			help: "the kind of head node"},
		{name: "head-ca", target: into(&s.HeadCA, localFile), headAccess: true,
			help: "certificates to which the head's own must chain"},
		{name: "head-timeout", target: into(&s.HeadTimeout, duration(shortestTime)), fallback: "10s", headAccess: true,
			help: "time limit for each request to the head"},
		{name: "head-allow-http", target: into(&s.headAllowHTTP, yesOrNo), fallback: "false", headAccess: true,
			help: "the same as head in allow-insecure"},
	}, s.lenderTable(), []setting{
		{name: "state-dir", target: into(&s.StateDir, localPath("folder")), fallback: DefaultStateDir,
			help: "folder for the saved state and the heartbeat log"},
		{name: "state", target: into(&s.StateURL, stateURL),
			help: "zk:// address at which to keep the state, and to elect one of several controllers"},
		{name: "zk-session-timeout", target: into(&s.ZKSessionTimeout, durationBetween(store.ShortestSession, store.LongestSession)), fallback: "10s",
			help: "how long a silent controller stays the active one"},

		{name: "listen", target: into(&s.Listen, listen), fallback: "127.0.0.1:8350",
			help: `host:port for the status page and API, or "off"; port 0 picks a free one`},
		{name: "listen-cert", target: into(&s.listenCert, localFile),
			help: "PEM file with a certificate, and perhaps its key, with which to serve https"},
		{name: "listen-key", target: into(&s.listenKey, localFile), derived: "the key in listen-cert",
			help: "PEM file with that certificate's key"},
		{name: "token-file", target: into(&s.TokenFile, localFile), derived: "token, in state-dir",
			help: "file with the token that changes need; it is created if it is missing"},
		{name: "poll-interval", target: into(&s.Policy.PollInterval, duration(shortestTime)), fallback: "1s", reloadable: true,
			help: "how often to ask the head for demand"},
		{name: "dry-run", target: into(&s.Policy.DryRun, yesOrNo), fallback: "false",
			help: "log what would be done, and change nothing"},

		{name: "log-max-size", target: into(&s.LogMaxBytes, size(units.MB)), fallback: "20MB",
			help: "size at which the heartbeat log is rotated"},
		{name: "log-files", target: into(&s.LogFiles, number(1)), fallback: "10",
			help: "how many rotated heartbeat logs to keep"},
		{name: "summary-interval", target: into(&s.SummaryInterval, duration(shortestTime)), fallback: "1m",
			help: "how often the heartbeat log gets a summary"},
		{name: "log-format", target: into(&s.LogFormat, oneOf("auto", "text", "json")), fallback: "auto",
			help: "form of the console's output; auto is text on a terminal"},
	}), s.heads)
}
