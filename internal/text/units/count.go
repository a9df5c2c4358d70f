package units

import "strconv"

// Counted writes "1 node", "2 nodes" or "0.5 cores".
func Counted[N int | float64](count N, unit string) string {
	if count != 1 {
		unit += "s"
	}
	return strconv.FormatFloat(float64(count), 'f', -1, 64) + " " + unit
}
