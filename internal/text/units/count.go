package units

import "strconv"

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
