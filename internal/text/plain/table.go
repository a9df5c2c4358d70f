package plain

import (
	"strings"
	"text/tabwriter"
)

// Table aligns cells, which may hold outside text, and gives a line for each row.
func Table(rows [][]string) (lines []string) {
	// A builder takes every write.
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			_, _ = columns.Write([]byte(Line(cell) + "\t"))
		}
		_, _ = columns.Write([]byte("\n"))
	}
	_ = columns.Flush()
	for line := range strings.Lines(aligned.String()) {
		lines = append(lines, strings.TrimRight(line, " \n"))
	}
	return lines
}
