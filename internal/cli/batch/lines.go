package batch

import (
	"bytes"
	"regexp"
	"unicode/utf8"
)

const (
	// maxLine bounds the memory for one file. A longer line is shown in pieces.
	maxLine = 1 << 20
	// maxChatter is the length at which Mesos's logging library cuts a message.
	maxChatter = 30_000
)

// chatter matches what Mesos's fetcher and executor write into a task's stderr
// when all is well: their log format, their source files and their own words. Their
// errors are kept, for those say why a task did not start. It is not anchored at
// the start, since they write on after a line that the task has not finished.
var chatter = regexp.MustCompile(`[IW]\d{4} \d\d:\d\d:\d\d\.\d{6} +\d+ (?:` +
	`exec\.cpp:\d+\] (?:Version: |Executor |Received |Agent exited|Deactivating |Ignoring )|` +
	`executor\.cpp:\d+\] (?:Version: |Received |Subscribed executor|Overwriting environment|Starting task|Forked command|Command |` +
	`Sending SIGTERM|Sent SIGTERM|Scheduling escalation|Rescheduling escalation|Process \d+ did not|Killed the following|Shutting down)|` +
	`fetcher\.cpp:\d+\] (?:Fetch|Downloading |Extracted |Copying instead|Successfully fetched)|` +
	`process\.cpp:\d+\] Stopped the socket|logging\.cpp:\d+\] (?:INFO level|Logging to))`)

// splitter cuts a file into lines as its bytes arrive.
type splitter struct {
	dropChatter bool

	pending    []byte // the task's unfinished line
	treeLeft   int    // bytes that may still belong to the executor's drawing of a process tree
	beforeTree int    // how much of pending came before that drawing
}

// split returns the lines that data completes, without their newlines.
func (s *splitter) split(data []byte) (lines [][]byte) {
	for len(data) > 0 {
		piece, rest, whole := bytes.Cut(data, []byte{'\n'})
		s.pending, data = append(s.pending, piece...), rest
		// The margin keeps chatter at a long line's end in one piece.
		for len(s.pending) > maxLine+maxChatter {
			cut := maxLine
			for cut > maxLine-utf8.UTFMax && !utf8.RuneStart(s.pending[cut]) {
				cut--
			}
			lines, s.pending = append(lines, s.pending[:cut]), s.pending[cut:]
			s.treeLeft = 0
		}
		if whole && (!s.dropChatter || !s.cutChatter()) {
			lines, s.pending = append(lines, s.pending), nil
		}
	}
	return lines
}

// cutChatter reports whether Mesos ended the pending line, and removes Mesos's part.
func (s *splitter) cutChatter() bool {
	if s.treeLeft > 0 {
		line := s.pending[s.beforeTree:]
		if s.treeLeft -= len(line) + 1; string(bytes.TrimSpace(line)) == "]" {
			s.treeLeft = 0
		}
		s.pending = s.pending[:s.beforeTree]
		return true
	}
	if !bytes.Contains(s.pending, []byte(".cpp:")) {
		return false
	}
	found := chatter.FindIndex(s.pending)
	if found == nil {
		return false
	}
	if bytes.HasSuffix(bytes.TrimSpace(s.pending), []byte("the following process trees:")) {
		s.treeLeft, s.beforeTree = maxChatter, found[0]
	}
	s.pending = s.pending[:found[0]]
	return true
}

// rest returns the last line, if no newline ended it.
func (s *splitter) rest() [][]byte {
	if len(s.pending) == 0 {
		return nil
	}
	return [][]byte{s.pending}
}
