package testbin

import (
	"strings"
	"sync"
)

// output gathers a process's two streams, and their lines in order of arrival.
type output struct {
	mu      sync.Mutex
	lines   []string
	changed chan struct{}
}

// since returns the lines from an index on, and a channel that the next line closes.
func (o *output) since(index int) ([]string, <-chan struct{}) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.changed == nil {
		o.changed = make(chan struct{})
	}
	return o.lines[index:len(o.lines):len(o.lines)], o.changed
}

// add needs the lock.
func (o *output) add(line string) {
	o.lines = append(o.lines, strings.TrimSuffix(line, "\r"))
	if o.changed != nil {
		close(o.changed)
		o.changed = nil
	}
}

// stream is standard output or standard error.
type stream struct {
	shared *output
	text   strings.Builder
	// passed is how much of the text has been passed on as lines.
	passed int
}

func (s *stream) Write(data []byte) (int, error) {
	s.shared.mu.Lock()
	defer s.shared.mu.Unlock()
	s.text.Write(data)
	for {
		line, _, whole := strings.Cut(s.text.String()[s.passed:], "\n")
		if !whole {
			return len(data), nil
		}
		s.passed += len(line) + 1
		s.shared.add(line)
	}
}

// finish passes on a last line that has no line end.
func (s *stream) finish() {
	s.shared.mu.Lock()
	defer s.shared.mu.Unlock()
	if rest := s.text.String()[s.passed:]; rest != "" {
		s.shared.add(rest)
	}
}

func (s *stream) String() string {
	s.shared.mu.Lock()
	defer s.shared.mu.Unlock()
	return s.text.String()
}
