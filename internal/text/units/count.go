package units

import (
	"math"
	"strconv"
	"strings"
)

// Counted writes "1 node", "2 nodes" or "0.5 cores".
func Counted[N int | float64](count N, unit string) string {
	if count != 1 {
		unit += "s"
	}
	return strconv.FormatFloat(float64(count), 'f', -1, 64) + " " + unit
}

// UnlessZero writes "3 cores", or "" for none.
func UnlessZero(count int, unit string) string {
	if count == 0 {
		return ""
	}
	return Counted(count, unit)
}

// Rounded keeps the three decimals that reports show.
func Rounded(amount float64) float64 { return math.Round(amount*1000) / 1000 }

// Some lists the first few names, to keep a message short.
func Some(names []string) string {
	const shown = 5
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:shown], ", ") + " and " + strconv.Itoa(len(names)-shown) + " more"
}
