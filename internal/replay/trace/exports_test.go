package trace

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var times = strings.NewReplacer("@0", "2026-03-14T09:00:00", "@1", "2026-03-14T10:00:00", "@2", "2026-03-14T11:00:00")

// expectJobs takes each job as "hours until it arrives/hours run/cores/nodes", and then the skips as "cause:rows".
func expectJobs(t *testing.T, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		history, err := Read(strings.NewReader(times.Replace(text)), Options{})
		if err != nil {
			t.Errorf("%v, in:\n%s", err, text)
			continue
		}
		var got []string
		for _, job := range history.Jobs {
			got = append(got, fmt.Sprintf("%g/%g/%d/%d", job.Submit.Hours(), job.Run.Hours(), job.Cores, job.Nodes))
		}
		for _, skip := range history.Skipped {
			got = append(got, fmt.Sprintf("%s:%d", skip.Cause.Name, skip.Rows))
		}
		if diff := cmp.Diff(want, strings.Join(got, " ")); diff != "" {
			t.Errorf("%s\n%s", text, diff)
		}
	}
}

func TestTextMayHoldTheSeparator(t *testing.T) {
	const two = "0/1/32/1 1/1/32/1"
	expectJobs(t, map[string]string{
		"JobID|Submit|Elapsed|Constraints|NNodes|AllocCPUS|\n1|@0|01:00:00|ib|1|32|\n2|@1|01:00:00|ib|roce|1|32|\n":                        two,
		"JobID|Submit|Elapsed|Constraints|NNodes|AllocCPUS|Comment\n1|@0|01:00:00|a|b|1|32|\n2|@1|01:00:00|a|b|c|1|32|\n":                  two,
		"JobID|JobName|Submit|Elapsed|Comment|NNodes|AllocCPUS\n1|7|@0|01:00:00||1|32\n2|a|5|@1|01:00:00|x||y|1|32\n":                      two,
		"JobID|Submit|Elapsed|NNodes|Priority|AllocCPUS|UID|SubmitLine\n1|@0|01:00:00|1|9|32|5|a | b\n2|@1|01:00:00|1|9|32|5|c\n":          two,
		"JobID|JobName|Submit|Elapsed|NNodes|AllocCPUS|Comment\n1|\"a|@0|01:00:00|1|32|b\"\n2|b|@1|01:00:00|1|32|\n":                       two,
		"JobID|SubmitLine|Submit|Elapsed|NNodes|AllocCPUS\n1|sbatch --wrap a\nb\nc|@0|01:00:00|1|32\n2|b|@1|01:00:00|1|32\n":               two,
		"JobID,Submit,Elapsed,AllocTRES,AllocCPUS\n1,@0,01:00:00,cpu=32,node=1,32\n2,@1,01:00:00,cpu=32,mem=1G,node=1,32\n":                two,
		"submit,run,name,priority,cores,nodes,note\n@0,3600,a,b,5,32,1,\n@1,3600,a,5,32,1,\n":                                              two,
		"name,submit,run,cores,nodes\na,@0,3600,32,1,\nb,@1,3600,32,1,\n":                                                                  two,
		"submit,run,cores,nodes\n@0,3600,32,1\n@1,3600,32,1,,\n":                                                                           two,
		"JobID|Submit|Elapsed|AllocCPUS|State\n1|@0|01:00:00|3\n2|@1|01:00:00|32|DONE\n":                                                   "0/1/32/0 bad-fields:1",
		"submit,run,name,cores\n@0,3600,a,32\n@1,3,600,b,32\n":                                                                             "0/1/32/0 bad-fields:1",
		"JobID|JobName|Submit|Elapsed|AllocCPUS|Timelimit\n1|a|@0|01:00:00|32|02:00:00\n2|a|b|@1|01:00:00|32|UNLIMITED\n2.0|a|b|@1|1|1|\n": "0/1/32/0 1/1/32/0 job-step:1",
	})
}

func TestAnyDelimiterOfSacctIsFound(t *testing.T) {
	for _, delimiter := range []string{"^|^", "||", "|;|", "~", "##", " | ", "\x1f", "¦", "<|>"} {
		for _, end := range []string{"\n", delimiter + "\n"} {
			lines := strings.NewReplacer(" ", delimiter, "\n", end).Replace("JobID JobName Submit Elapsed AllocCPUS\n1 a|b,c 2026-03-14T09:00:00 01:00:00 32\n")
			expectJobs(t, map[string]string{lines: "0/1/32/0"})
		}
	}
}

func TestJoinedExportsCountEachRunOnce(t *testing.T) {
	const header, started = "JobID|Submit|Elapsed|AllocCPUS\n", "JobID|Submit|Start|Elapsed|AllocCPUS\n"
	const swfRow = " -1 3600 4 -1 -1 -1 -1 -1 1\n"
	expectJobs(t, map[string]string{
		header + "1|@0|01:00:00|32\n" + header + "1|@0|01:00:00|32\n3|@1|01:00:00|32\n3|@2|01:00:00|32\n": "0/1/32/0 1/1/32/0 2/1/32/0 repeated:1",
		// It was still running, or pending, at the first export.
		header + "1|@0|00:30:00|32\n2|@0|00:00:00|8\n" + header + "1|@0|02:00:00|32\n2|@0|01:00:00|8\n":  "0/2/32/0 0/1/8/0 repeated:1 no-run-time:1",
		header + "1|@0|00:30:00|32\n1|@0|02:00:00|32\n":                                                  "0/2/32/0 repeated:1",
		header + "1|@0|01:00:00|32\nAllocCPUS,JobID,Elapsed,Submit\n32,1,01:00:00,@0\n8,2,02:00:00,@1\n": "0/1/32/0 1/2/8/0 repeated:1",
		started + "1|@0|@0|00:30:00|32\n1|@0|@2|01:00:00|32\n":                                           "0/0.5/32/0 0/1/32/0",
		started + "1|@0|@0|01:00:00|32\n" + started + "1|@0|@1|00:30:00|32\n":                            "0/1.5/32/0 repeated:1",
		started + "1|@0|@0|01:00:00|32\n" + header + "1|@0|02:00:00|32\n":                                "0/2/32/0 repeated:1",
		"JobID|Cluster|Submit|Elapsed|AllocCPUS\n1|a|@0|01:00:00|4\n1|b|@0|01:00:00|4\n":                 "0/1/4/0 0/1/4/0",
		"job_id,submit,run,cores\n1,@0,3600,4\n1,@0,3600,4\njob_id,submit,run,cores\n1,@0,60,4\n":        "0/1/4/0 0/1/4/0 repeated:1",
		"submit,run,cores\n@0,3600,4\n@0,3600,4\nsubmit,cores,run (min)\n@1,8,60\n":                      "0/1/4/0 0/1/4/0 1/1/8/0",
		"; UnixStartTime: 1772438400\n1 0" + swfRow + "2 3600" + swfRow +
			"; UnixStartTime: 1772442000\n2 0" + swfRow + "3 3600" + swfRow: "0/1/4/0 1/1/4/0 2/1/4/0 repeated:1",
	})
}

func TestAJobArrivesWhenItIsEligible(t *testing.T) {
	expectJobs(t, map[string]string{
		"JobID|Submit|Eligible|Elapsed|AllocCPUS\n1|@0|Unknown|01:00:00|4\n2|@0|@1|01:00:00|4\n3|@2|@0|01:00:00|4\n": "0/1/4/0 1/1/4/0 2/1/4/0",
		"JobID|Eligible|Elapsed|AllocCPUS\n1|@0|01:00:00|4\n2|@1|01:00:00|4\n":                                       "0/1/4/0 1/1/4/0",
		"submit,eligible_time,run,cores\n@0,00:05:00,3600,4\n":                                                       "0/1/4/0",
	})
}

func TestNodesAreReadFromACountOrAList(t *testing.T) {
	for column, want := range map[[2]string]int{
		{"NNodes", "10"}: 10, {"AllocNodes", "2K"}: 2048, {"nodes_req", "3.0"}: 3, {"NNodes", ""}: 0, {"node hours", "5"}: 0,
		{"NodeList", "cn[01-04,07],gpu1"}: 6, {"NodeList", "r[1-2]n[1-3]"}: 6, {"AllocTRES", "cpu=10,node=5,billing=1"}: 5,
	} {
		expectJobs(t, map[string]string{
			"JobID|Submit|Elapsed|AllocCPUS|" + column[0] + "\n1|@0|01:00:00|10|" + column[1] + "\n": fmt.Sprint("0/1/10/", want),
		})
	}
}

func TestRowsWithTwoMeaningsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"JobID|Submit|Elapsed|JobName|AllocCPUS|Comment\n1|@0|01:00:00|a|4|32|b\n": "line 2: a field holds the separator",
		"submit,run,cores\n@0,60,1\nsubmit,run,memory\n@1,60,4096\n":               "line 3: the header",
		"submit,run,cores\n@0,60,1\nsubmit,run,cores\n@0,60,1\n":                   "lines 2 and 4 may be one job",
	} {
		if _, err := Read(strings.NewReader(times.Replace(text)), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
