package units

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func TestATimeAheadIsTheNextThatFits(t *testing.T) {
	zone, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	// A Tuesday, five days before the clocks go forward.
	now := time.Date(2027, time.March, 23, 15, 0, 0, 0, zone)
	for text, want := range map[string]string{
		"now": "2027-03-23T15:00:00+01:00", "18:00": "2027-03-23T18:00:00+01:00", "14:00": "2027-03-24T14:00:00+01:00",
		"6 pm": "2027-03-23T18:00:00+01:00", "Tue 16:00": "2027-03-23T16:00:00+01:00", "Tue 14:00": "2027-03-30T14:00:00+02:00",
		" thurs,  9am": "2027-03-25T09:00:00+01:00", "Monday 08:30": "2027-03-29T08:30:00+02:00", "tomorrow 18:00": "2027-03-24T18:00:00+01:00",
		"today 09:00": "2027-03-23T09:00:00+01:00", "2027-04-01 06:00": "2027-04-01T06:00:00+02:00", "2027-04-01T06:00:00Z": "2027-04-01T06:00:00Z",
		"Sun 02:30": "skipped", "1/4/2027": "ambiguous", "T 14:00": "not a time", "Tue": "not a time", "2h": "not a time", "": "not a time", "25:00": "not a time",
	} {
		at, err := ParseAhead(text, now)
		got := at.Format(time.RFC3339)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}

func TestADateIsItsFirstMomentWhereverTheClocksChangeAtMidnight(t *testing.T) {
	for _, test := range []struct{ zone, text, want string }{
		{"America/Santiago", "2026-09-06", "2026-09-06T01:00:00-03:00"},
		{"Africa/Cairo", "2026/4/24", "2026-04-24T01:00:00+03:00"},
		{"America/Havana", "2026-11-01", "2026-11-01T00:00:00-04:00"},
		{"America/Santiago", "2026-04-05", "2026-04-05T00:00:00-04:00"},
		{"Europe/Berlin", "2026-03-29", "2026-03-29T00:00:00+01:00"},
		{"Europe/Berlin", "2026-03-30", "2026-03-30T00:00:00+02:00"},
	} {
		zone, err := time.LoadLocation(test.zone)
		if err != nil {
			t.Fatal(err)
		}
		at, err := ParsePast(test.text, time.Date(2027, 1, 1, 0, 0, 0, 0, zone))
		if got := at.Format(time.RFC3339); err != nil || got != test.want {
			t.Errorf("%s in %s is %s, want %s: %v", test.text, test.zone, got, test.want, err)
		}
	}
}
