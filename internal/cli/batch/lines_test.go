package batch

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func splitAll(s *splitter, text string, pieceSize int) (lines []string) {
	var got [][]byte
	for piece := range slices.Chunk([]byte(text), pieceSize) {
		got = append(got, s.split(piece)...)
	}
	for _, line := range append(got, s.rest()...) {
		lines = append(lines, string(line))
	}
	return lines
}

func TestChatterIsDroppedWhereverItFalls(t *testing.T) {
	const (
		at         = "I0102 03:04:05.678901  4242 "
		own        = at + "executor.cpp:12] the task's own logger"
		fetchError = "E0102 03:04:05.678901  4242 fetcher.cpp:613] EXIT with status 1: Failed to fetch 'x'"
	)
	text := at + "exec.cpp:164] Version: 1.12.0\n" + fetchError + "\nfirst " + at + "executor.cpp:740] Forked command at 7\nline\n\n" + own +
		"\nlast " + at + "executor.cpp:969] Sent SIGTERM to the following process trees:\n[ \n-+- 7 sh \n \\--- 8 sleep 9 \n]\nwords" +
		at + "executor.cpp:1041] Command exited with status 0 (pid: 7)\n"
	for _, pieceSize := range []int{1, 7, len(text)} {
		got := splitAll(&splitter{dropChatter: true}, text, pieceSize)
		if diff := cmp.Diff([]string{fetchError, "first line", "", own, "last words"}, got); diff != "" {
			t.Errorf("in pieces of %d: %s", pieceSize, diff)
		}
	}
}

func TestLinesKeepEveryByte(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := string(rapid.SliceOf(rapid.SampledFrom([]byte("\n\r\x00\xffa"))).Draw(t, "text")) + "end"
		lines := splitAll(&splitter{dropChatter: true}, text, rapid.IntRange(1, 9).Draw(t, "pieceSize"))
		if got := strings.Join(lines, "\n"); got != text {
			t.Fatalf("got %q", got)
		}
	})
}

func TestAnEndlessLineComesInPiecesOfWholeCharacters(t *testing.T) {
	text := strings.Repeat("€", maxLine)
	lines := splitAll(&splitter{}, text, 64<<10)
	if len(lines) != 3 || strings.Join(lines, "") != text || !utf8.ValidString(lines[0]) || !utf8.ValidString(lines[1]) {
		t.Errorf("got %d pieces, or broken ones", len(lines))
	}
}

func TestControlCharactersAreInertOnlyOnATerminal(t *testing.T) {
	var terminal, pipe bytes.Buffer
	console := &Console{Stdout: Screen{&pipe, false}, Stderr: Screen{&terminal, true}, progress: "1 of 2"}
	line := [][]byte{[]byte("a\tb\x1b[2J\rc\r")}
	console.show(source{Rank: new(3)}, stdout, line)
	console.show(source{Rank: new(3)}, stderr, line)
	if diff := cmp.Diff("[3] a\tb\x1b[2J\rc\r\n", pipe.String()); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff("1 of 2\r      \r[3] a\tb"+`\x1b[2J\rc`+"\n1 of 2", terminal.String()); diff != "" {
		t.Error(diff)
	}
}
