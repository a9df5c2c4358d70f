package config

import (
	"errors"
	"io"
	"regexp"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxExpandedSize bounds a file once its aliases are written out.
const maxExpandedSize = 4 * maxFileSize

const backslashMend = `between double quotes a backslash starts an escape: put a Windows path in single quotes or none, as in 'C:\hpc\setup.exe'`

var (
	lineStart      = regexp.MustCompile(`(?m)^[ \x{A0}-]*(\w+:[ \x{A0}]+)?`)
	errorPrefix    = regexp.MustCompile(`^yaml: (line \d+: )?`)
	tabInIndent    = regexp.MustCompile(`^[ -]*\t\s*[^\s#]`)
	quotedPath     = regexp.MustCompile(`"[^"]*\\`)
	specialStart   = regexp.MustCompile("(^\\s*-|:)\\s+[*@%`]")
	noSpace        = regexp.MustCompile(`^[ -]*\w\w+(:[^\s/]|\s*=)`)
	queryInList    = regexp.MustCompile(`\[[^\]]*\?`)
	windowsPath    = regexp.MustCompile(`\b[A-Za-z]:\\|(^|=)\\\\`)
	harmlessEscape = regexp.MustCompile(`\\(["\\/]|u[[:xdigit:]]{4})`)
)

// withPlainIndents mends the no-break spaces of text that was copied from a web page.
func withPlainIndents(text string) string {
	return lineStart.ReplaceAllStringFunc(text, func(start string) string { return strings.ReplaceAll(start, "\u00a0", " ") })
}

// documents returns the root of each document that is not empty.
func documents(text string) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		if root := document.Content[0]; root.Tag != "!!null" {
			roots = append(roots, root)
		}
	}
}

// document returns the file's one root, or nil.
func (f file) document(text string) *yaml.Node {
	roots, err := documents(text)
	switch {
	case err != nil:
		f.failOnSyntax(err)
	case len(roots) == 0:
		// Likely caught while an editor was saving it, so it must not pass for "no pools".
		f.fail(f.at(0, ""), "the file is empty: write settings in it, or leave --config out")
	case len(roots) > 1:
		f.fail(f.at(roots[1].Line, ""), `a second YAML document starts here: remove the "---" above, and list several pools under "pools:"`)
	default:
		return roots[0]
	}
	return nil
}

func (f file) failOnSyntax(err error) {
	index, cause := f.lineOf(err), causeOf(err)
	mend := "check the indentation, quotes and brackets here and in the line above"
	switch line := string(f.lines[index]); {
	case tabInIndent.MatchString(line):
		mend = "indent with spaces, since YAML forbids tabs"
	case strings.HasPrefix(line, "```"):
		mend = "remove the Markdown fences that were copied with the settings"
	case quotedPath.MatchString(line):
		mend = backslashMend
	case specialStart.MatchString(line):
		mend = `a value that starts with *, @ or % needs quotes, as in "*"; an alias needs its &anchor above it`
	case queryInList.MatchString(line):
		mend = "between [ and ], a value with a ? needs quotes"
	case noSpace.MatchString(line) || index > 0 && noSpace.MatchString(string(f.lines[index-1])):
		mend = `write settings as "key: value", with a space after the colon, here and in the line above`
	}
	f.fail(f.at(index+1, ""), "this is not valid YAML (%s): %s", shortened(cause), mend)
}

func causeOf(err error) string { return errorPrefix.ReplaceAllString(err.Error(), "") }

// lineOf returns the index of the line with a syntax error. The parser names the
// line at which the enclosing block starts, or none, so this finds the shortest
// beginning of the file that has the same error.
func (f file) lineOf(err error) int {
	return sort.Search(len(f.lines)-1, func(last int) bool {
		var beginning strings.Builder
		for _, line := range f.lines[:last+1] {
			beginning.WriteString(string(line) + "\n")
		}
		_, earlier := documents(beginning.String())
		if earlier == nil || causeOf(earlier) != causeOf(err) {
			return false
		}
		// A quote that opens in the first line is blamed on the last, wherever that is.
		return earlier.Error() == err.Error() || strings.HasSuffix(err.Error(), "end of stream")
	})
}

// expandsWithinLimit makes it safe to follow every alias.
func (f file) expandsWithinLimit(root *yaml.Node) bool {
	sizes := map[*yaml.Node]int{}
	var measure func(node *yaml.Node) (size int, ok bool)
	measure = func(node *yaml.Node) (int, bool) {
		if node.Kind == yaml.AliasNode {
			size, finished := sizes[node.Alias]
			if !finished {
				f.fail(f.at(node.Line, ""), "the alias *%s is inside its own anchor: move it out", shortened(node.Value))
			}
			return size, finished
		}
		total := 1 + len(node.Value)
		for _, child := range node.Content {
			size, ok := measure(child)
			if !ok {
				return 0, false
			}
			if total += size; total > maxExpandedSize {
				f.fail(f.at(child.Line, ""), "aliases make the file larger than the limit of %d MiB: put shared settings at the top level", maxExpandedSize>>20)
				return 0, false
			}
		}
		if node.Anchor != "" {
			sizes[node] = total
		}
		return total, true
	}
	_, ok := measure(root)
	return ok
}

// scalarFault finds the ways in which valid YAML quietly means something else than it shows.
func (f file) scalarFault(node *yaml.Node, s Row) string {
	switch {
	case node.Kind != yaml.ScalarNode:
		return `the item is not a single value: write it as "- ` + s.Target.label + `", in quotes if it holds ": " or starts with [ or {`
	case node.Tag == "!!null" && node.Value == "":
		return "the item is empty: give a value, or remove it"
	case node.Style&yaml.TaggedStyle != 0 && node.Tag != "!!str":
		return "YAML reads a leading ! as a tag: put the value in quotes"
	case node.Style == 0 && node.Anchor == "" && !strings.HasPrefix(string(f.sourceOf(node, len(node.Value))), node.Value):
		return "the value runs on into the next line: check that line's indentation"
	case node.Style&yaml.DoubleQuotedStyle != 0 && f.losesBackslash(node, s):
		return backslashMend
	}
	return ""
}

// sourceOf returns up to length characters of a node's line, from where the node starts.
func (f file) sourceOf(node *yaml.Node, length int) []rune {
	// YAML counts a few more characters as line breaks than editors do.
	if node.Line > len(f.lines) || node.Column > len(f.lines[node.Line-1]) {
		return nil
	}
	rest := f.lines[node.Line-1][node.Column-1:]
	return rest[:min(length, len(rest))]
}

// losesBackslash catches "C:\temp\new", which holds a tab and a line break, and
// "\\nas\\share", which starts with one backslash.
func (f file) losesBackslash(node *yaml.Node, s Row) bool {
	// No escape is longer than ten characters.
	_, written, _ := strings.Cut(string(f.sourceOf(node, len(node.Anchor)+10*(len(node.Value)+1))), `"`)
	unusual, _, _ := strings.Cut(harmlessEscape.ReplaceAllString(written, "_"), `"`)
	freeText := s.Name == "command" || s.Name == "env"
	if strings.Contains(unusual, `\`) {
		return !freeText || windowsPath.MatchString(written)
	}
	return !freeText && strings.HasPrefix(node.Value, `\`) && !strings.HasPrefix(node.Value, `\\`)
}
