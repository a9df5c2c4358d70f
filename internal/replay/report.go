package replay

import (
	"cmp"
	_ "embed"
	"html/template"
	"io"

	"github.com/hpcpool/hpcpool/internal/text/plain"
)

//go:embed report.html
var reportHTML string

var reportPage = template.Must(template.New("report").Funcs(template.FuncMap{
	"wait": wait, "hours": hours, "whole": whole, "overhead": overhead, "skip": describeSkip,
}).Parse(reportHTML))

type report struct {
	*Study
	Title, Setup, Lender, Advice string
	Curves                       []curvePanel
	Sizes                        []sizePanel
}

type curvePanel struct {
	Title string
	Chart *chart
}

type sizePanel struct {
	Title  string
	Result *Result
	Chart  *chart
}

// WriteHTML writes a page that needs no script and no other file.
func (s *Study) WriteHTML(out io.Writer) error {
	page := report{Study: s, Title: plain.Line(s.Name), Setup: s.describeSetup(), Lender: s.describeLender()}
	best := cmp.Or(s.Recommended(), s.Given)
	// One scale for both lets them be compared.
	peak := max(s.Given.PeakNodes, best.PeakNodes)
	page.Sizes = []sizePanel{{"As given", s.Given, s.sizeChart(s.Given.sizes, peak)}}
	if best != s.Given {
		page.Sizes = append(page.Sizes, sizePanel{"Recommended", best, s.sizeChart(best.sizes, peak)})
	}
	if s.Sweep != nil {
		page.Advice = s.advice()
		page.Curves = []curvePanel{{"What a shorter wait costs", s.curveChart("Node-hours held", (*Result).held, s.Budget.NodeHours)}}
		if s.Sweep.harmsOwner() {
			page.Curves = append(page.Curves, curvePanel{"What it costs the lender's owner", s.curveChart("Idle node-hours that the owner lacked", (*Result).Lacked, nil)})
		}
	}
	return reportPage.Execute(out, page)
}
