// Package plain makes outside text safe to show on a terminal.
package plain

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line spells out every character that could move the cursor, change colours,
// start a new line or reorder the text, so that a name from Mesos or the head
// cannot pass for our own output.
func Line(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var line strings.Builder
	for _, r := range text {
		if unsafe(r) {
			line.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			line.WriteRune(r)
		}
	}
	return line.String()
}

// Lines is Line for a message of ours that has several lines.
func Lines(text string) string {
	lines := strings.Split(text, "\n")
	for i := range lines {
		lines[i] = Line(lines[i])
	}
	return strings.Join(lines, "\n")
}

// Quoted returns the lines of a program's output, each safe and marked so that it cannot pass for our own.
func Quoted(output string) (lines []string) {
	for line := range strings.Lines(output) {
		lines = append(lines, "| "+Line(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")))
	}
	return lines
}

// Cut keeps text to limit characters, of which the last three are "..." if some are left out.
func Cut(text string, limit int) string {
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	return fmt.Sprintf("%.*s...", max(limit-3, 0), text)
}

// Visible drops the marks and outer spaces that come along unseen when text is pasted.
func Visible(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, text))
}

func unsafe(r rune) bool { return !unicode.IsGraphic(r) }
