package trace

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

const (
	swf = "; Note: submit, run time, cores\n; UnixStartTime: 1772438400\n;\n" +
		"  1    0 -1   90  4 -1 -1 -1 -1 -1 1 1 1 -1 -1 -1 -1 -1\n" +
		"  2 3600 -1 7200 16 -1 -1 -1 -1 -1 0 1 1 -1 -1 -1 -1 -1\n   \n"
	simpleCSV = "submit,run_time,cores\n2026-03-02 08:00:00,90,4\n2026-03-02 09:00:00,7200,16\n"
	parsable  = "JobID|JobName|Submit|Elapsed|AllocCPUS|Timelimit\n" +
		"7|\"a|2026-03-02T08:00:00|01:30|4|UNLIMITED\n7.batch|batch|2026-03-02T08:00:00|00:01:30|4|\n7.0|a|2026-03-02T08:00:01|00:01:29|4|\n" +
		"8_1|b|2026-03-02T09:00:00|02:00:00|16|1-00:00:00\n9|c|2026-03-02T09:00:00|00:00:00|0|05:00\n10|d|Unknown|00:01:00|1|05:00\n"
	fixedWidth = `JobID           JobName  Partition              Submit    Elapsed  AllocCPUS 
------------ ---------- ---------- ------------------- ---------- ---------- 
7             my job é      batch 2026-03-02T08:00:00   00:01:30          4 
7.batch           batch            2026-03-02T08:00:00   00:01:30          4 
12345678_10+    héllo !      batch 2026-03-02T09:00:00   02:00:00         16 
12345678_10+    srun me            2026-03-02T09:00:00   02:00:00         16 
11                 long      batch 2026-03-02T09:00:00 10-02:00:+         16 
`
	// twoJobs is what each of the above holds.
	twoJobs = "2026-03-02T08:00:00Z 0s/1m30s/4 1h0m0s/2h0m0s/16"
)

func describe(t *Trace) string {
	text := t.Start.Format(time.RFC3339Nano)
	if t.Start.IsZero() {
		text = "undated"
	}
	for _, job := range t.Jobs {
		text += fmt.Sprintf(" %s/%s/%d", job.Submit, job.Run, job.Cores)
	}
	return text
}

func mustRead(t *testing.T, text string, options Options) *Trace {
	t.Helper()
	history, err := Read(strings.NewReader(text), options)
	if err != nil {
		t.Fatalf("%v, in:\n%s", err, text)
	}
	return history
}

func gzipped(text string) string {
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, _ = io.WriteString(writer, text)
	_ = writer.Close()
	return zipped.String()
}

func inUTF16(order unicode.Endianness, mark unicode.BOMPolicy) func(string) string {
	return func(text string) string {
		encoded, _ := unicode.UTF16(order, mark).NewEncoder().String(text)
		return encoded
	}
}

func TestEveryFormatReadsAlikeHoweverItIsSaved(t *testing.T) {
	for name, save := range map[string]func(string) string{
		"plain":          strings.Clone,
		"gzip":           gzipped,
		"BOM and CRLF":   func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") + "\x1a" },
		"CR before CRLF": func(s string) string { return strings.ReplaceAll(s, "\n", "\r\r\n") },
		"no last end":    strings.TrimSpace,
		"titles":         func(s string) string { return "Jobs of March\nExported by,me\n\n" + s },
		"UTF-16":         inUTF16(unicode.LittleEndian, unicode.UseBOM),
		"gzipped UTF-16": func(s string) string { return gzipped(inUTF16(unicode.BigEndian, unicode.UseBOM)(s)) },
	} {
		for text, format := range map[string]string{swf: "swf", simpleCSV: "csv", parsable: "sacct", fixedWidth: "fixed-width sacct"} {
			history, err := Read(iotest.OneByteReader(strings.NewReader(save(text))), Options{})
			if err != nil {
				t.Errorf("%s, %s: %v", format, name, err)
			} else if got := describe(history); got != twoJobs {
				t.Errorf("%s, %s: got %s", format, name, got)
			}
		}
	}
}

func TestSWFQuirks(t *testing.T) {
	history := mustRead(t, `; MaxJobs: 1
1	1700000500	0	60	-1	552.21	-1	8	30	-1	5	user	group
2 1700000000 0 10.5 2 -1 -1 4 600 -1 0
3 1700000000 0 20 3 -1 -1 0 -1 -1 1
4 1700000001 0 -1 2 -1 -1 2 60
5 1700000001 0 0 2 -1 -1 2 60
6 1700000001 0 60 0 -1 -1 -1 60
7 -1 0 60 2 -1 -1 2 60
8 1700000001 0 NaN 2 -1 -1 2 60
9 1700000001 0 60 12
10 1700000600 0 9 1 -1 -1 1 -1 -1 1
10 1700000600 0 4 1 -1 -1 1 -1 -1 2
10 -1 7 5 1 -1 -1 1 -1 -1 3
`, Options{})
	want := &Trace{
		Start:     time.Unix(1700000000, 0),
		HasStarts: true,
		Jobs: []Job{
			{0, 0, 10500 * time.Millisecond, 10 * time.Minute, 2, 0, 3}, {0, 0, 20 * time.Second, 0, 3, 0, 4},
			{500 * time.Second, 0, time.Minute, 30 * time.Second, 8, 0, 2}, {600 * time.Second, 0, 9 * time.Second, 0, 1, 0, 11},
		},
		Skipped: Skips{{noRunTime, 2, 5}, {noCores, 1, 7}, {noSubmitTime, 1, 8}, {badRunTime, 1, 9}, {badFields, 1, 10}, {jobStep, 2, 12}},
	}
	if diff := cmp.Diff(want, history); diff != "" {
		t.Error(diff)
	}
}

func TestSkippedRowsAreCountedByCause(t *testing.T) {
	for text, want := range map[string]Skips{
		parsable:   {{jobStep, 2, 3}, {noRunTime, 1, 6}, {noSubmitTime, 1, 7}},
		fixedWidth: {{jobStep, 2, 4}, {cutShort, 1, 7}},
		simpleCSV + ",,\nTotal,7290,20\n2026-02-30,1,1\n2026-03-02,soon,1\n2026-03-02,1,1.5\n2026-03-02,1,5,1\n2026-03-02,1\n": {
			{summaryRow, 1, 5}, {badSubmit, 1, 6}, {badRunTime, 1, 7}, {badCores, 1, 8}, {badFields, 1, 9}, {noCores, 1, 10}},
		"job,submit,run,cores\na,0,1,1\nb,9,2,2\nGrand Total,9,3,3\n,,,\nAverage:,4.5,1.5,2\n": {{summaryRow, 2, 4}},
		"job,submit,run,cores\nsum,2026-03-02 08:00,1,1\n":                                     nil,
		"submit;run;cores\n0;500ms;1\n1;0:00:00.7;1\n":                                         nil,
		"job_id,submit,run,cores\n1.0,0,1,1\n2.server,0,1,1\n":                                 nil,
	} {
		if diff := cmp.Diff(want, mustRead(t, text, Options{}).Skipped); diff != "" {
			t.Errorf("%s\n%s", text, diff)
		}
	}
	if limit := mustRead(t, parsable, Options{}).Jobs[1].Limit; limit != 24*time.Hour {
		t.Errorf("the limit is %s", limit)
	}
}

func TestRefusalsNameTheCauseAndTheMend(t *testing.T) {
	const header = "submit;run;cores\n"
	for _, test := range [][2]string{
		{"", "it is empty"},
		{header, "no jobs"},
		{header + "1;0;1\n", "1 from line 2 on (the run time is zero or missing)"},
		{"PK\x03\x04", "save the sheet as CSV"},
		{gzipped(swf)[:60], "check that the file is whole"},
		{simpleCSV + inUTF16(unicode.LittleEndian, unicode.UseBOM)(simpleCSV), "line 4 holds a NUL byte"},
		{inUTF16(unicode.LittleEndian, unicode.IgnoreBOM)(simpleCSV), "without a byte order mark: save it as UTF-8"},
		{strings.ReplaceAll(swf, "\n", "\r"), "line 1 ends with CR alone: save it as UTF-8"},
		{strings.Repeat("x", maxLineLength+1), "line 1 is longer than the limit of 1 MiB"},
		{"0,60,1\n", "add a header such as"},
		{"when,runtime,cores\n", "no column for the submit time (--submit-column)"},
		{"JobID JobName Partition Account AllocCPUS State ExitCode\n", "run sacct --allusers"},
		{"submit,run,cores,x;submit;run;cores\n", "choose one with --separator"},
		{header + "1;\"2;3\n4;5;6\n", "line 2: a quote is never closed"},
		{header + "01/02/2026;1;1\n", "give --date-order dmy or --date-order mdy"},
		{header + "13/01/26;1;1\n", "give --date-order dmy or --date-order ymd"},
		{header + "13/01/2026;1;1\n01/13/2026;1;1\n", `line 3: "01/13/2026" does not go with the earlier "13/01/2026"`},
		{header + "0;1,234;1\n", "give --decimal point or --decimal comma"},
		{header + "0;1.234;1\n", "give --decimal point or --decimal comma"},
		{header + "0;1:30;1\n", "--run-time-unit s"},
		{header + "0;0,041666667;1\n0;0,5;1\n0;2,25;1\n", "--run-time-unit d"},
		{header + "46083,5;1;1\n", "--submit-unit d"},
		{header + "20260302;1;1\n20260303;1;1\n", "line 2: this submit time and all the others could be seconds, or days"},
		{header + "1,77244E+12;1;1\n", "have lost digits"},
		{"submit,run,cores,Cores\n0,1,1,4\n", `line 1: two columns are named "cores"`},
		{"submit,run,core_hours\n0,1,4\n", "no column for the cores"},
		{header + "2026-03-02;1;1\n5;1;1\n", "lines 3 and 2 were submitted more than the limit of 20 years apart"},
	} {
		if _, err := Read(strings.NewReader(test[0]), Options{}); err == nil || !strings.Contains(err.Error(), test[1]) {
			t.Errorf("%.80q: got %v, want %q", test[0], err, test[1])
		}
	}
}

func TestLimitsEndTheRead(t *testing.T) {
	short, _ := openLines(strings.NewReader(swf), 10)
	if _ = (&reader{lines: short}).read(); !errors.Is(short.err, errTooLong) {
		t.Errorf("past the size limit: %v", short.err)
	}
	for _, text := range []string{swf, simpleCSV} {
		lines, _ := openLines(strings.NewReader(text), maxBytes)
		if err := (&reader{lines: lines, rows: maxRows - 1}).read(); err == nil || !strings.Contains(err.Error(), "limit of 5000000 rows") {
			t.Errorf("past the row limit: %v", err)
		}
	}
}
