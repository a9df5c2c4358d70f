package units

import "fmt"

// Counted writes "1 node" or "2 nodes".
func Counted(count int, unit string) string {
	if count != 1 {
		unit += "s"
	}
	return fmt.Sprintf("%d %s", count, unit)
}
