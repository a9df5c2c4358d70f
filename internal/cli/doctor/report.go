package doctor

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/hpcpool/hpcpool/internal/diagnosis"
	"github.com/hpcpool/hpcpool/internal/text/plain"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// namesShown is how many of a finding's names the text lists. The JSON has all.
const namesShown = 8

// Report is all findings, in an order that does not depend on timing.
type Report struct {
	Failed   int                 `json:"failed"`
	Warnings int                 `json:"warnings"`
	Findings []diagnosis.Finding `json:"findings"`
}

func newReport(findings []diagnosis.Finding) Report {
	count := map[diagnosis.Outcome]int{}
	for _, f := range findings {
		count[f.Outcome]++
	}
	return Report{Failed: count[diagnosis.Failed], Warnings: count[diagnosis.Warning], Findings: findings}
}

var labels = map[diagnosis.Outcome]struct {
	text   string
	colour plain.Colour
}{
	diagnosis.OK:        {"ok", plain.Green},
	diagnosis.Warning:   {"warning", plain.Yellow},
	diagnosis.Failed:    {"FAILED", plain.BoldRed},
	diagnosis.Unchecked: {"unchecked", plain.Dim},
}

// WriteText writes the report for a person to read.
func (r Report) WriteText(out io.Writer, colour bool) error {
	const indent = "           "
	w := bufio.NewWriter(out)
	for _, f := range r.Findings {
		label := fmt.Sprintf("%-*s", len(indent), labels[f.Outcome].text)
		if colour {
			label = labels[f.Outcome].colour.Paint(label)
		}
		fmt.Fprintf(w, "%s%s: %s\n", label, plain.Line(strings.TrimSpace(f.Check+" "+f.Subject)), plain.Line(f.Detail))
		if len(f.Names) > 0 {
			fmt.Fprintf(w, "%s  %s\n", indent, plain.Line(someOf(f.Names)))
		}
		if f.Mend != "" {
			fmt.Fprintf(w, "%s  mend: %s\n", indent, plain.Line(f.Mend))
		}
		for _, line := range f.Lines {
			fmt.Fprintf(w, "%s    %s\n", indent, plain.Line(line))
		}
	}
	fmt.Fprintf(w, "\n%s, %s. Nothing was changed.\n", units.Counted(r.Failed, "failure"), units.Counted(r.Warnings, "warning"))
	return w.Flush()
}

func someOf(names []string) string {
	if len(names) <= namesShown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more (--json lists all)", strings.Join(names[:namesShown], ", "), len(names)-namesShown)
}
