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

	maxTotalNodes         int
	configFile            string
	listenCert, listenKey string

	// policyOnly leaves out what only a controller needs.
	policyOnly bool
}

func newSite() *Site {
	s := &Site{scope: scope{findings: &findings{said: map[string]bool{}}}}
	for _, t := range headTypes {
		s.heads = append(s.heads, t.NewSite(s))
	}
	for _, t := range lenderTypes {
		s.lenders = append(s.lenders, t.NewSite(s))
	}
	return s
}

func (s *Site) table() []Row {
	return withRows(slices.Concat([]Row{
		{Name: "config", Target: File(&s.configFile), notInFile: true, Reloadable: true,
			Help: "YAML file of settings and pools"},
		{Name: insecure.Flag, Target: listOf((*[]insecure.Use)(&s.Consent), insecureUse, atCommas),
			Help: "what to accept although it exposes a secret or the state, with commas between them: " + insecure.Uses},

		{Name: "head-url", Target: listOf(&s.HeadURLs, headURL, atCommas),
			Help: "where the head's API is, with commas between several heads"},
		{Name: "head-type", Target: Choice(&s.headType, headTypeNames()...), Default: headTypes[0].Name,
			Help: "the kind of head node"},
		{Name: "head-ca", Target: File(&s.HeadCA), headAccess: true,
			Help: "certificates to which the head's own must chain"},
		{Name: "head-timeout", Target: into(&s.HeadTimeout, duration(shortestTime)), Default: "10s", headAccess: true,
			Help: "time limit for each request to the head"},
		{Name: "head-allow-http", Target: into(&s.headAllowHTTP, yesOrNo), Default: "false", headAccess: true,
			Help: "the same as head in allow-insecure"},
	}, s.lenderTable(), []Row{
		{Name: "state-dir", Target: localPath(&s.StateDir, "folder"), Default: DefaultStateDir,
			Help: "folder for the saved state and the heartbeat log"},
		{Name: "state", Target: into(&s.StateURL, stateURL),
			Help: "zk:// address at which to keep the state, and to elect one of several controllers"},
		{Name: "zk-session-timeout", Target: into(&s.ZKSessionTimeout, durationBetween(store.ShortestSession, store.LongestSession)), Default: "10s",
			Help: "how long a silent controller stays the active one"},

		{Name: "listen", Target: into(&s.Listen, listen), Default: "127.0.0.1:8350",
			Help: `host:port for the status page and API, or "off"; port 0 picks a free one`},
		{Name: "listen-cert", Target: File(&s.listenCert), Reloadable: true,
			Help: "PEM file with a certificate, and perhaps its key, with which to serve https"},
		{Name: "listen-key", Target: File(&s.listenKey), Derived: "the key in listen-cert", Reloadable: true,
			Help: "PEM file with that certificate's key"},
		{Name: "token-file", Target: File(&s.TokenFile), Derived: "token, in state-dir", Reloadable: true,
			Help: "file with the token that changes need; it is created if it is missing"},
		{Name: "read-token-file", Target: File(&s.ReadTokenFile), Reloadable: true,
			Help: "file with a second token, which can read but not change; it is created if it is missing"},
		{Name: "max-total-nodes", Target: into(&s.maxTotalNodes, limit(0)), Default: none, Reloadable: true,
			Help: "most nodes for all pools together to hold"},
		{Name: "poll-interval", Target: into(&s.Policy.PollInterval, duration(shortestTime)), Default: "1s", Reloadable: true,
			Help: "how often to ask the head for demand"},
		{Name: "dry-run", Target: into(&s.Policy.DryRun, yesOrNo), Default: "false",
			Help: "log what would be done, and change nothing"},

		{Name: "log-max-size", Target: into(&s.LogMaxBytes, size(units.MB)), Default: "20MB",
			Help: "size at which the heartbeat log is rotated"},
		{Name: "log-files", Target: into(&s.LogFiles, number(1)), Default: "10",
			Help: "how many rotated heartbeat logs to keep"},
		{Name: "summary-interval", Target: into(&s.SummaryInterval, duration(shortestTime)), Default: "1m",
			Help: "how often the heartbeat log gets a summary"},
		{Name: "log-format", Target: Choice(&s.LogFormat, "auto", "text", "json"), Default: "auto",
			Help: "form of the console's output; auto is text on a terminal"},
	}), s.heads)
}
