package replay

import (
	"cmp"
	_ "embed"
	"html/template"
	"io"
	"regexp"

	"github.com/hpcpool/hpcpool/internal/text/plain"
)

//go:embed report.html
var reportHTML string

var reportPage = template.Must(template.New("report").Funcs(template.FuncMap{
	"wait": wait, "hours": hours, "whole": whole, "overhead": overhead, "skip": describeSkip, "pieces": pieces,
	"ordinal": func(index int) int { return index + 1 },
}).Parse(reportHTML))

type report struct {
	*Study
	Title, Setup, Lender, Advice string
	Curves                       []curvePanel
	Sizes                        []sizePanel
}

type curvePanel struct {
	Title  string
	Charts []*chart
}

type sizePanel struct {
	Title  string
	Result *Result
	Charts []*chart
}

// piece is part of a text. A browser would break a flag at its hyphens.
type piece struct {
	Text   string
	IsFlag bool
}

var flagWithValue = regexp.MustCompile(`--[a-z-]+(?: \d\w*)?`)

func pieces(text string) (all []piece) {
	end := 0
	for _, at := range flagWithValue.FindAllStringIndex(text, -1) {
		all, end = append(all, piece{text[end:at[0]], false}, piece{text[at[0]:at[1]], true}), at[1]
	}
	return append(all, piece{text[end:], false})
}

// WriteHTML writes a page that needs no script and no other file.
func (s *Study) WriteHTML(out io.Writer) error {
	page := report{Study: s, Title: plain.Line(s.Name), Setup: s.describeSetup(), Lender: s.describeLender()}
	best := cmp.Or(s.Recommended(), s.Given)
	// One scale for both lets them be compared.
	peak := max(s.Given.PeakNodes, best.PeakNodes)
	addSize := func(title string, r *Result) {
		panel := sizePanel{Title: title, Result: r}
		for _, f := range frames {
			panel.Charts = append(panel.Charts, s.sizeChart(f, r.sizes, peak))
		}
		page.Sizes = append(page.Sizes, panel)
	}
	addCurve := func(title, costTitle string, cost func(*Result) float64, budget *float64) {
		panel := curvePanel{Title: title}
		for _, f := range frames {
			panel.Charts = append(panel.Charts, s.curveChart(f, costTitle, cost, budget))
		}
		page.Curves = append(page.Curves, panel)
	}
	if addSize("As given", s.Given); best != s.Given {
		addSize("Recommended", best)
	}
	if s.Sweep != nil {
		page.Advice = s.advice()
		addCurve("What a shorter wait costs", "Node-hours held", (*Result).held, s.Budget.NodeHours)
		if s.Sweep.harmsOwner() {
			addCurve("What it costs the lender's owner", "Idle node-hours that the owner lacked", (*Result).Lacked, nil)
		}
	}
	return reportPage.Execute(out, page)
}
