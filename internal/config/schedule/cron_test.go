package schedule

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestDaysWithWeekdaysAreAmbiguous(t *testing.T) {
	for text, want := range map[string]string{
		"0 6 1-7 * MON":     `write "0 6 1-7 * +MON"; for those that fit either, write two windows, with "0 6 1-7 * *" and "0 6 * * MON"`,
		"0 6 */2 * MON-FRI": `"0 6 */2 * +MON-FRI"`,
		"0 0 13 JAN */2":    `"0 0 13 JAN +*/2"`,
	} {
		if _, err := ParseCron(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %s", text, err, want)
		}
	}
}

func TestAPlusAsksForBothDayAndWeekday(t *testing.T) {
	var got []string
	for _, opening := range New([]Window{lasting("0 6 1-7 * +MON", time.Hour)}).Upcoming(inBerlin("2026-06-02 12:00"), 3) {
		got = append(got, opening.From.Format(time.DateOnly))
	}
	if want := []string{"2026-07-06", "2026-08-03", "2026-09-07"}; !slices.Equal(got, want) {
		t.Errorf("it opens on %v, want %v", got, want)
	}
}
