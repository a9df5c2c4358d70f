package replay

import (
	"fmt"
	"math"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/hpcpool/hpcpool/internal/text/units"
)

var english = message.NewPrinter(language.English)

func whole(number int) string { return english.Sprintf("%d", number) }

// counted marks the thousands.
func counted(number int, thing string) string {
	return strings.Replace(units.Counted(number, thing), fmt.Sprint(number), whole(number), 1)
}

func hours(amount float64) string {
	if amount < 100 {
		return english.Sprintf("%.2f", amount)
	}
	return english.Sprintf("%.0f", amount)
}

// wait keeps about three digits. Tenths round up, so that 60.03 does not seem to meet a budget of 1m.
func wait(seconds float64) string {
	if seconds < 100 {
		return fmt.Sprintf("%gs", math.Ceil(units.Rounded(seconds*10))/10)
	}
	length := time.Duration(seconds * float64(time.Second))
	switch {
	case length >= units.Day:
		length = length.Round(time.Hour)
	case length >= time.Hour:
		length = length.Round(time.Minute)
	}
	return units.FormatDuration(length.Round(time.Second))
}

func overhead(r *Result) string {
	used := r.sizes.total()
	return english.Sprintf("%.1f%%", 100*(used.held/used.busy-1))
}
