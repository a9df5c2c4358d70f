package trace

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func FuzzRead(f *testing.F) {
	for _, seed := range []string{swf, simpleCSV, parsable, fixedWidth, gzipped(simpleCSV), "sep=;\nsubmit;start;end;cpus\n1/2/26 1:00 PM;1,5;\"2.000,5\";1\n"} {
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, text string, settled bool) {
		var options Options
		if settled {
			options = Options{DateOrder: "mdy", Decimal: "comma", SubmitUnit: Unit(24 * time.Hour), RunUnit: Unit(time.Hour)}
		}
		history, err := Read(strings.NewReader(text), options)
		if err != nil {
			return
		}
		var last time.Duration
		for _, job := range history.Jobs {
			if job.Submit < last || job.Submit > maxSpan || job.Run <= 0 || job.Run > maxSpan || job.Limit < 0 || job.Cores <= 0 || job.Line <= 0 {
				t.Fatalf("%+v follows a job at %s", job, last)
			}
			last = job.Submit
		}
	})
}

// FuzzCells gets past the header at once, to the readers of dates, lengths and numbers.
func FuzzCells(f *testing.F) {
	f.Add("2026-03-14T09:05:00+01:00", "1-02:03:04", "16")
	f.Add("3/14/26 12:05 AM", "1h30m", "1.024,0")
	f.Add("20260314T090500Z", "7 200,5", "2e3")
	f.Fuzz(func(t *testing.T, submit, run, cores string) {
		if strings.ContainsAny(submit+run+cores, ";\"\r\n") {
			t.Skip()
		}
		history, err := Read(strings.NewReader(fmt.Sprintf("submit;run;cores\n%s;%s;%s\n", submit, run, cores)), Options{})
		if err != nil {
			return
		}
		// Written plainly, the job must read as it did.
		when := "0"
		if !history.Start.IsZero() {
			when = history.Start.Format(time.RFC3339Nano)
		}
		job := history.Jobs[0]
		again := mustRead(t, fmt.Sprintf("submit,run (ms),cores\n%s,%d,%d\n", when, job.Run.Milliseconds(), job.Cores), Options{})
		if describe(again) != describe(history) {
			t.Errorf("read %s, and then %s", describe(history), describe(again))
		}
	})
}

// FuzzSWFRow checks that a row is a job or is counted, and costs its neighbours nothing.
func FuzzSWFRow(f *testing.F) {
	f.Add("3 10 0 60.5 -1 552.21 -1 8 30 -1 5")
	f.Add("2 -1 0 1e9 NaN")
	f.Fuzz(func(t *testing.T, row string) {
		if strings.ContainsAny(row, ";\r\n") {
			t.Skip()
		}
		history, err := Read(strings.NewReader(swf+"3"+row+"\n4 5 -1 1 1 -1 -1 -1 -1\n"), Options{})
		if err == nil && (len(history.Jobs) < 3 || len(history.Jobs)+history.Skipped.Rows() != 4) {
			t.Errorf("got %s, and skipped %s", describe(history), history.Skipped)
		}
	})
}
