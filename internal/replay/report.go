package replay

import (
	_ "embed"
	"html/template"
	"io"
	"slices"

	"github.com/hpcpool/hpcpool/internal/text/plain"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

//go:embed report.html
var reportHTML string

var reportPage = template.Must(template.New("report").Funcs(template.FuncMap{
	"wait": wait, "hours": hours, "whole": whole, "overhead": overhead, "duration": units.FormatDuration, "skip": describeSkip,
}).Parse(reportHTML))

type report struct {
	*Study
	Title, Setup, Advice string
	Curve                *chart
	Sizes                []sizePanel
	Rows                 []reportRow
}

type sizePanel struct {
	Title  string
	Result *Result
	Chart  *chart
}

type reportRow struct {
	*Result
	Unbeaten, Given, Recommended bool
}

// WriteHTML writes a page that needs no script and no other file.
func (s *Study) WriteHTML(out io.Writer) error {
	page := report{Study: s, Title: plain.Line(s.Name), Setup: s.describeSetup()}
	page.Sizes = []sizePanel{{Title: "As given", Result: s.Given}}
	recommended := s.Recommended()
	if recommended != nil && recommended != s.Given {
		page.Sizes = append(page.Sizes, sizePanel{Title: "Recommended", Result: recommended})
	}
	// One scale for both lets them be compared.
	peak := max(s.Given.PeakNodes, page.Sizes[len(page.Sizes)-1].Result.PeakNodes)
	for i, panel := range page.Sizes {
		page.Sizes[i].Chart = s.sizeChart(panel.Result.sizes, peak)
	}

	if s.Sweep != nil {
		page.Advice, page.Curve = s.advice(), s.curveChart()
		for _, r := range s.Sweep.Frontier {
			page.Rows = append(page.Rows, reportRow{r, true, r == s.Given, r == recommended})
		}
		for _, r := range s.Sweep.Results {
			if !slices.Contains(s.Sweep.Frontier, r) {
				page.Rows = append(page.Rows, reportRow{Result: r, Given: r == s.Given})
			}
		}
	}
	return reportPage.Execute(out, page)
}
