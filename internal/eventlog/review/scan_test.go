package review

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"
	"unicode"

	"github.com/google/go-cmp/cmp"
	encodings "golang.org/x/text/encoding/unicode"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/eventlog"
)

func TestEveryVersionHasAFixture(t *testing.T) {
	for version := 1; version <= eventlog.Version; version++ {
		lines := 0
		log := Log{Paths: []string{fmt.Sprintf("testdata/v%d", version)}, Warn: func(message string) { t.Error(message) }}
		must(t, log.Read(t.Context(), func(entry Entry) error {
			if lines++; entry.Version != version {
				t.Errorf("the fixture of version %d has a line of version %d", version, entry.Version)
			}
			return nil
		}))
		if lines == 0 {
			t.Errorf("the fixture of version %d is empty", version)
		}
	}
}

func TestVersion1IsReadWithEveryField(t *testing.T) {
	var lines []eventlog.Line
	must(t, Log{Paths: []string{fixture}}.Read(t.Context(), func(entry Entry) error {
		if again := entry.AppendJSON(nil); string(again) != string(entry.JSON)+"\n" {
			t.Errorf("read  %s\nwrote %s", entry.JSON, again)
		}
		entry.Message = ""
		lines = append(lines, entry.Line)
		return nil
	}))
	if len(lines) != 23 {
		t.Fatalf("read %d lines", len(lines))
	}
	want := []eventlog.Line{{
		Version: 1, Time: eventlog.Time{Time: minute(121).Add(12 * time.Second)}, Level: "warn", Event: "transition", Reason: "setup-failed",
		Pool: "default", Node: "RENDER-FARM-NOD", Host: "render-farm-node-12.example.org", Cores: 32,
		TaskID: "default.render-farm-node-12.example.org.32c.hg6k2x1a00",
		From:   "provisioning", To: "closing", Detail: `Zugriff verweigert für "C:\HPC"`,
	}, {
		Version: 1, Time: eventlog.Time{Time: minute(180)}, Level: "info", Event: "summary", Pool: "default",
		FrameworkID: "7d1c52e0-3f6b-4a55-9c1e-0b8a64f2d913-0003", Summary: &eventlog.Summary{
			PeriodSeconds: 3599, States: grow.HeldStates{Running: 1}, Alerts: []heartbeat.Reason{"demand-unknown"},
			Held: grow.Capacity{Nodes: 1, Cores: 16}, Busy: grow.Capacity{Nodes: 1, Cores: 16},
		},
	}}
	if diff := cmp.Diff(want, []eventlog.Line{lines[7], lines[13]}); diff != "" {
		t.Error(diff)
	}
}

func TestFilesAsTheyAreFound(t *testing.T) {
	clean := marks(1, 2, 3)
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	wide := func(text string, order encodings.Endianness, bom encodings.BOMPolicy) string {
		text, err := encodings.UTF16(order, bom).NewEncoder().String(text)
		must(t, err)
		return text
	}
	control := strings.Repeat("\x01", 1<<20)
	longest := eventlog.LineOf(grow.Event{Kind: grow.Noticed, Count: 3, Pool: control, Node: control, Host: control, TaskID: control, Detail: control})

	for name, test := range map[string]struct{ text, warning string }{
		"BOM and CRLF":      {text: "\ufeff" + crlf + "\r\n\x1a"},
		"no last line end":  {text: strings.TrimSpace(clean)},
		"joined with BOMs":  {text: "\ufeff" + marks(1) + "\ufeff" + marks(2, 3)},
		"UTF-16":            {text: wide(crlf, encodings.LittleEndian, encodings.UseBOM)},
		"UTF-16BE, no BOM":  {text: wide(clean, encodings.BigEndian, encodings.IgnoreBOM)},
		"UTF-16 appended":   {text: marks(1) + wide(marks(2, 3), encodings.LittleEndian, encodings.IgnoreBOM)},
		"zipped UTF-16":     {text: zipped(t, wide(crlf, encodings.LittleEndian, encodings.UseBOM))},
		"power cut":         {text: marks(1, 2) + strings.Repeat("\x00", 4096) + marks(3)},
		"the longest line":  {text: marks(1, 2) + string(longest.AppendJSON(nil))},
		"torn":              {crlf + `{"v":1,"ti`, "log: skipped line 4: it is cut off by the end of the file"},
		"damaged":           {marks(1) + "{\"v\":1,\n\n[]\n{}\n" + marks(2, 3), "log: skipped 3 lines, the first at line 2: they are damaged"},
		"too long":          {marks(1) + strings.Repeat(" ", 5*longestLine) + marks(9, 2, 3), "log: skipped line 2: it is longer than the limit of 64 KiB"},
		"too long, unended": {clean + strings.Repeat("x", longestLine+1), "log: skipped line 4: it is longer than the limit of 64 KiB"},
		"newer":             {clean + `{"v":2,"time":7}` + "\n", "log: skipped line 4: it is in a format newer than version 1, which needs a later hpcpool"},
	} {
		readers := []io.Reader{strings.NewReader(test.text)}
		if len(test.text) < longestLine/4 {
			readers = append(readers, iotest.OneByteReader(strings.NewReader(test.text)))
		}
		for _, reader := range readers {
			var minutes []int
			var warning string
			s := scanner{name: "log"}
			err := s.scan(reader, func(entry Entry) error {
				minutes = append(minutes, entry.Count)
				return nil
			})
			s.reportSkipped(func(message string) { warning += message })
			if err != nil || !slices.Equal(minutes, []int{1, 2, 3}) || warning != test.warning {
				t.Errorf("%s: read %v, with %q and %v", name, minutes, warning, err)
			}
		}
	}
}

func FuzzReview(f *testing.F) {
	text, err := os.ReadFile(fixture)
	must(f, err)
	for pair := range slices.Chunk(slices.Collect(bytes.Lines(text)), 2) {
		f.Add(bytes.Join(pair, nil))
	}
	f.Add([]byte("\xff\xfe{\x00\r\x00\n"))
	f.Add([]byte("\x1f\x8b\x08\x00"))
	f.Add([]byte(`{"v":1,"time":"9999-12-31T23:59:59-23:00","event":"summary","pool":"\u001b","summary":{"period_seconds":-1e308}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		var shown []byte
		columns, totals := eventlog.Columns{Zone: time.UTC}, NewTotals(Filter{})
		lives := eventlog.History{KeepSteps: true, KeepSpans: true, Ended: func(life *eventlog.Life) {
			shown = append(shown, LifeText(life, time.UTC)...)
			_, err := json.Marshal(life)
			must(t, err)
		}}
		_ = new(scanner).scan(bytes.NewReader(text), func(entry Entry) error {
			if !json.Valid(eventlog.ASCII(entry.JSON)) {
				t.Errorf("%q was taken for JSON", entry.JSON)
			}
			shown = columns.Append(shown, entry.Line)
			totals.Add(entry)
			lives.Add(entry.Line)
			return nil
		})
		lives.Finish()
		report := totals.Finish(minute(0))
		if _, err := json.Marshal(report); err != nil || report.Total.NodeHoursHeld < 0 {
			t.Errorf("the report is %+v: %v", report, err)
		}
		shown = append(shown, report.Text(time.UTC)...)
		if bytes.ContainsFunc(shown, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
			t.Errorf("a control character is left in %q", shown)
		}
	})
}
