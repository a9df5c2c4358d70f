package review

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/internal/eventlog"
)

func rotation(n int) string { return fmt.Sprintf("heartbeat-2026-03-01T00-%02d-00.000.jsonl", n) }

func TestFilesAreReadInOrderAndOnce(t *testing.T) {
	dir := dirWith(t, map[string]string{
		"heartbeat.jsonl.gz": zipped(t, marks(1)), rotation(1) + ".gz": zipped(t, marks(2, 3)),
		rotation(2): marks(4, 5), rotation(2) + ".gz": "\x1f\x8bunfinished", rotation(3): marks(6),
		eventlog.FileName: marks(7), "heartbeat - Copy.jsonl": marks(1, 7), "state.db": "other",
	})
	in := func(name string) string { return filepath.Join(dir, name) }
	for _, test := range []struct {
		log     Log
		want    []int
		warning string
	}{
		{log: Log{Paths: []string{dir}}, want: []int{1, 2, 3, 4, 5, 6, 7}},
		{log: Log{Paths: []string{dir}, NeededFrom: minute(5)}, want: []int{4, 5, 6, 7}},
		{log: Log{Paths: []string{in(eventlog.FileName), in("heartbeat-*.jsonl"), in(rotation(3))}}, want: []int{4, 5, 6, 7}},
		{Log{Paths: []string{in(rotation(2)), in("heartbeat - Copy.jsonl")}}, []int{1, 7, 4, 5}, "count twice"},
		{Log{Paths: []string{in(rotation(2) + "*")}}, []int{4, 5}, "the compressed data is damaged"},
	} {
		got, warnings, err := readMarks(t, test.log)
		if err != nil || !slices.Equal(got, test.want) || !strings.Contains(warnings, test.warning) || (warnings == "") != (test.warning == "") {
			t.Errorf("%v: read %v, with %q and %v", test.log.Paths, got, warnings, err)
		}
	}
}

func TestWhatIsNoLogIsRefused(t *testing.T) {
	dir := dirWith(t, map[string]string{
		"notes": "hello\n", "later": `{"v":2}`, "array": "[\n", "text": `{"v":"1"}` + "\n",
		"local": `{"time":"1/2/26"}` + "\n", "other": "\n{}\n", "mac": strings.ReplaceAll(marks(1, 2), "\n", "\r"),
	})
	for name, want := range map[string]string{
		"": "has no heartbeat.jsonl", "gone": "does not exist", "notes": "line 1 is not one whole JSON object", "later": "needs a later hpcpool",
		"array": "JSON array", "text": `wrong type for "v"`, "local": "has a time that is not like", "other": `line 2 lacks "v"`,
		"mac": "CR alone",
	} {
		_, _, err := readMarks(t, Log{Paths: []string{filepath.Join(dir, name)}})
		if _, ok := errors.AsType[*NoLogError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v", name, err)
		}
	}
}

func TestRotationWhileReading(t *testing.T) {
	dir := dirWith(t, map[string]string{rotation(1): marks(1), eventlog.FileName: marks(2)})
	live := filepath.Join(dir, eventlog.FileName)
	var got []int
	must(t, Log{Paths: []string{dir}}.Read(t.Context(), func(entry Entry) error {
		if got = append(got, entry.Count); len(got) > 1 {
			return nil
		}
		must(t, os.Rename(live, filepath.Join(dir, rotation(2))))
		return os.WriteFile(live, []byte(marks(3)), 0o600)
	}))
	if !slices.Equal(got, []int{1, 2, 3}) {
		t.Errorf("read %v", got)
	}
}

func TestFollow(t *testing.T) {
	dir := t.TempDir()
	live := filepath.Join(dir, eventlog.FileName)
	add := func(text string) {
		file, err := os.OpenFile(live, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
		must(t, err)
		defer file.Close()
		_, err = file.WriteString(text)
		must(t, err)
	}
	rotate := func(n int) { must(t, os.Rename(live, filepath.Join(dir, rotation(n)))) }
	// Each step happens when the reader has nothing left to read.
	steps := []func(){
		func() { add(marks(1) + marks(2)[:30]) },
		func() { add(marks(2)[30:] + "damage\n") },
		func() { add(marks(3)); rotate(1) },
		func() { add(marks(4)) },
		func() { add(marks(5)); rotate(2); add(marks(6)); rotate(3); add(marks(7, 8)) },
		func() { must(t, os.Truncate(live, 0)) },
		func() { add(marks(9)) },
		func() {
			rotate(4)
			must(t, os.WriteFile(filepath.Join(dir, rotation(4)+".gz"), []byte(zipped(t, marks(9))), 0o600))
			must(t, os.Remove(filepath.Join(dir, rotation(4))))
			add(marks(10))
		},
	}
	stopped := errors.New("stopped")
	got, warnings, err := readMarks(t, Log{Paths: []string{dir}, Wait: func() error {
		if len(steps) == 0 {
			return stopped
		}
		steps[0]()
		steps = steps[1:]
		return nil
	}})
	if !errors.Is(err, stopped) || !slices.Equal(got, []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}) || warnings != live+": skipped line 3: it is damaged\n" {
		t.Errorf("read %v, with %q and %v", got, warnings, err)
	}
}
