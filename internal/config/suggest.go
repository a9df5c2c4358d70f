package config

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/hpcpool/hpcpool/internal/text/plain"
)

// longestQuote keeps a stray paragraph, or a wrong file, out of the messages.
const longestQuote = 64

func shortened(text string) string { return plain.Cut(text, longestQuote) }

// adviseOnKey explains an unknown key, and names the setting that was likely meant, if any.
func adviseOnKey(key string, here level) (advice, meant string) {
	known := func(s Row) bool { return letters(s.Name) == letters(key) }
	if !slices.ContainsFunc(here.table, known) {
		for _, other := range []level{poolLevel(), topLevel(), windowLevel()} {
			if slices.ContainsFunc(other.table, known) {
				return "the key belongs " + other.where + ": move it, or check its indentation", ""
			}
		}
	}
	switch s := nearest(key, here.table); {
	case s.Name == "":
		return `there is no such key ` + here.where + `: see docs/configuration.md for the keys`, ""
	case s.Target.secret:
		return fmt.Sprintf("a secret cannot be in this file: put it in a file of its own and name that as %s_file, or set %s", keyOf(s.Name), Variable(s.Name)), s.Name
	case s.notInFile:
		return "one file cannot include another: copy its settings here", ""
	default:
		return fmt.Sprintf("there is no such key: did you mean %s?", keyOf(s.Name)), s.Name
	}
}

// letters drops case and punctuation, so that max-nodes and maxNodes equal max_nodes.
func letters(name string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, shortened(name))
}

// nearest returns the setting that is a few slips of the hand away, or else the
// first whose name holds the text or starts it, or else the zero setting.
func nearest(text string, table []Row) Row {
	text = letters(text)
	var best Row
	fewest := min(2+len(text)/5, 4, len(text)-1) // Swapping two letters counts as two.
	for _, s := range table {
		if slips := levenshtein.ComputeDistance(text, letters(s.Name)); slips < fewest {
			best, fewest = s, slips
		}
	}
	for _, s := range table {
		name := letters(s.Name)
		if best.Name == "" && (len(text) > 3 && strings.Contains(name, text) || len(name) > 2 && strings.HasPrefix(text, name)) {
			best = s
		}
	}
	return best
}
