package output

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/internal/config"
)

const (
	hidden = "(hidden)"
	// shortestSecret keeps a value such as USE_TOKEN=1 from garbling the text.
	shortestSecret = 4
)

// Secrets are values that a setup might print, and that must not reach the log.
type Secrets []string

// AddVariable adds what the settings would hide of its value.
func (s *Secrets) AddVariable(name, value string) { s.add(value, config.HideInVariable(name, value)) }

// AddArguments adds what the settings would hide of them.
func (s *Secrets) AddArguments(args ...string) {
	for i, shown := range config.HideInArguments(args) {
		s.add(args[i], shown)
	}
}

func (s *Secrets) add(value, shown string) {
	first, last := strings.Index(shown, hidden), strings.LastIndex(shown, hidden)
	if first < 0 {
		return
	}
	secret := strings.TrimSuffix(strings.TrimPrefix(value, shown[:first]), shown[last+len(hidden):])
	*s = append(*s, secret)
	if _, password, found := strings.Cut(secret, ":"); found && strings.HasSuffix(shown[:first], "://") {
		*s = append(*s, password)
	}
}

// assignmentOrURL leaves out the settings' NAME:VALUE, which in output is a program and its complaint.
var assignmentOrURL = regexp.MustCompile(`\S*(=|://)\S+`)

// Hide also hides words that look like secrets, such as PASSWORD=x in a shell's trace.
func (s Secrets) Hide(text string) string {
	// A secret may contain another.
	for _, secret := range slices.SortedFunc(slices.Values(s), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		if len(secret) >= shortestSecret {
			text = strings.ReplaceAll(text, secret, hidden)
		}
	}
	return assignmentOrURL.ReplaceAllStringFunc(text, func(word string) string { return config.HideInVariable("", word) })
}
