package trace

import (
	"strings"
	"testing"
	"time"
)

func TestTablesAsPeopleSaveThem(t *testing.T) {
	const first, second = "2026-03-02 08:00", "2026-03-02 09:00"
	for text, options := range map[string]Options{
		"Submit Time\tRun Time (min)\tCPUs\n@1\t1.5\t4\n@2\t120\t16\n":                                   {},
		"sep=;\n;Submitted;Duration in hours;# Cores;\n;@2;2;16;\n;;;;\n;@1;0,025;4;\n":                  {},
		"submit;run;cores\n;min;\n@1;1,5;4\n@2;120;16\n":                                                 {},
		"submit;run;cores\n@2;7.200;16\n@1;90,0;4\n":                                                     {},
		"submit;run;cores\n@1;90;4\n@2;7\xa0200;16\n":                                                    {},
		"submit;run;cores\n@1;90;4\n@2;7.200;16\n":                                                       {Decimal: "comma"},
		"submit,run,cores\n@1,90.000,4.0\n@2,\"7,200\",16\n":                                             {},
		"submit,run,cores\n@1,1m30s,4\n@2,0.02:00:00,１６\n":                                               {},
		"submit,run,cores\n@1,1:30,4\n@2,120:00,16\n":                                                    {RunUnit: Unit(time.Second)},
		"name,submit,run,cores\n\"a,\n\n\"\"b\"\"\",@1,90,4\ncaf\xe9 5\", \"@2\", 7200, 16\n":            {},
		"name,submit,run,cores\n\"big\" run,@1,90,4\n\"b\",@2,7200,16\n":                                 {},
		"name\tnote\tsubmit\trun\tcores\n\"a\"\t\t@1\t90\t4\n\t\t\"@2\"\t7200\t16\n":                     {},
		"submit,run,cores\n@1,0.001041667,4\n@2,0.083333333,16\n":                                        {RunUnit: Unit(24 * time.Hour)},
		"submit,start,end,ncpus\n@1,2026-03-03T00:00:00,2026-03-03T00:01:30,4\n@2,0,7200,16\n":           {},
		"Eingang~Dauer~Kerne\n@1~90~4\n@2~7200~16\n":                                                     {Separator: "~", SubmitColumn: "eingang", RunColumn: "Dauer", CoresColumn: "KERNE"},
		"submit,run,cores\n46083.33333,90,4\n46083.375,7200,16\n":                                        {SubmitUnit: Unit(24 * time.Hour)},
		"Submit Date,Submit Time,Run Time,Cores\n2026-03-02,8:00 AM,90,4\n2026-03-02,09:00:00,7200,16\n": {},
		"SubmitTime,RuntimeMinutes,CpuHours,ReqCpus\n@1,1.5,9,4\n@2,120,9,16\n":                          {},
		"submit,run time (mm:ss),cores\n@1,1:30,4\n@2,120:00,16\n":                                       {},
		"run,submit,duration,cores\n1,@1,90,4\n2,@2,7200,16\n":                                           {},
		"submit,walltime,start,end,cores\n@1,9000,10,100,4\n@2,9000,0,7200,16\n":                         {},
		"submit,run,cores\n1.7724384e+09,90,4\n1.772442e+09,7200,16\n":                                   {},
		"submit run cores\n1772438400 90 4\n1772442000000 7200 16\n":                                     {},
		"submit,run,cores\n03/02/2026 8:00,90,4\n03/02/2026 9:00,7200,16\n":                              {DateOrder: "mdy"},
		"submit,run,cores\n02/03/2026 8:00,90,4\n02/03/2026 9:00,7200,16\n13/03/2026 9:00,0,1\n":         {},
		"submit,run,cores\n2026-03-02 9:00,90,4\n2026-03-02 10:00,7200,16\n":                             {Zone: time.FixedZone("", 3600)},
	} {
		text = strings.NewReplacer("@1", first, "@2", second).Replace(text)
		if got := describe(mustRead(t, text, options)); got != twoJobs {
			t.Errorf("%q: got %s", text, got)
		}
	}
}

func TestDates(t *testing.T) {
	const want = "2026-03-14T00:05:00Z"
	for _, date := range []string{
		"2026-03-14T00:05:00", "2026-03-14T00:05:00.000Z", "2026/3/14 0:05", "2026-03-14 05:35:00+05:30", "2026-03-13 16:05:00 -0800",
		"2026-03-14 00:05:00 UTC", "14.03.2026 00:05", "14.03.26 00:05", "14/03/2026 00:05", "3/14/2026 12:05:00 AM", "3/14/26 12:05\u202fa.m.",
		"202603140005", "20260314000500", "20260314T000500Z",
		"14 Mar 2026 00:05", "14-Mar-26 00:05", "March 14, 2026 12:05 AM", "Sat Mar 14 00:05:00 2026", "\u200e2026-\u200e03-\u200e14 00:05",
		"Sat, 14 Mar 2026 00:05:00 GMT", "Saturday, March 14, 2026 12:05 AM", "2026-03-14 01:05 UTC+01", "13 Mar 2026 23:05-01:00",
		"2026/3/14 上午 12:05", "2026. 3. 14. 오전 12:05:00", "2026年3月14日 午前0:05", "26. 3. 14. 오전 12:05", "26年3月14日 0:05",
		"2026/3/13 下午 4:05 -0800", "2026-03-13 오후 4:05 -0800", "2026年3月13日 午後4:05 -0800",
	} {
		if got := mustRead(t, "submit;run;cores\n"+date+";1;1\n", Options{}).Start.Format(time.RFC3339); got != want {
			t.Errorf("%s: got %s", date, got)
		}
	}
	for _, date := range []string{
		"2026-03-14 24:05", "2026-03-14 13:05 PM", "2026-03-14 00:05 PST", "2026-13-01", "10:00:00", "9999-01-01", "1e300",
		"14/3/2026 9:05 μ.μ.", "сб, 14.03.2026 0:05", "2026-03-14 00:05+1", "2026/3/14 \xcf\xc2\xce\xe7 9:05", "14/3/2026 9:05 \xe3",
	} {
		if history, err := Read(strings.NewReader("submit;run;cores\n"+date+";1;1\n"), Options{}); err == nil {
			t.Errorf("%s: got %s", date, describe(history))
		}
	}
}

func TestDocumentedDates(t *testing.T) {
	for date, want := range map[string]string{
		"2026-03-14T09:05:00+01:00": "08:05", "14.03.2026 09:05": "09:05", "3/14/2026 9:05 AM": "09:05",
		"2026/3/14 下午 9:05": "21:05", "14 Mar 2026": "00:00", "202603140905": "09:05", "Sat Mar 14 09:05:00 2026": "09:05",
	} {
		if got := mustRead(t, "submit;run;cores\n"+date+";1;1\n", Options{}).Start.Format("2006-01-02 15:04"); got != "2026-03-14 "+want {
			t.Errorf("%s: got %s", date, got)
		}
	}
}

func TestPlainSecondsGiveNoDate(t *testing.T) {
	if got := describe(mustRead(t, "submit,run,cores\n40000,1,1\n100,1,1\n", Options{})); got != "undated 0s/1s/1 11h5m0s/1s/1" {
		t.Error(got)
	}
}
