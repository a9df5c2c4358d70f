package replay

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/internal/text/units"
)

// The plot's edges.
const (
	plotLeft = 64
	plotTop  = 28
)

// frame is one width at which a chart is drawn, since one that is only scaled down cannot be read.
type frame struct {
	Class     string
	Width     pixel
	mostTicks int
	// The layouts are for ticks that are hours, days and months apart.
	hourLayout, dayLayout, monthLayout string
}

var frames = []frame{
	{"wide", 930, 9, "2 Jan 15:04", "2 Jan 2006", "2 Jan 2006"},
	{"narrow", 340, 4, "15:04", "2 Jan", "Jan 2006"},
}

// Right leaves room for half of a tick's label.
func (f frame) Right() pixel { return f.Width - 34 }

// Middle is the plot's.
func (f frame) Middle() pixel { return (plotLeft + f.Right()) / 2 }

// chart is shapes in SVG's coordinates.
type chart struct {
	frame
	Height, Bottom pixel
	XTitle, YTitle string
	XTicks, YTicks []tick
	Paths          []path
	Dots           []dot
}

// HasBudget reports whether a budget's line is drawn, which one beyond the axes is not.
func (c *chart) HasBudget() bool {
	return slices.ContainsFunc(c.Paths, func(p path) bool { return p.Class == "budget" })
}

type pixel float64

func (p pixel) String() string { return fmt.Sprintf("%.1f", float64(p)) }

type tick struct {
	At    pixel
	Label string
}

type path struct{ Class, Data string }

type dot struct {
	X, Y              pixel
	Class, Label, Tip string
}

// axis maps a range of values onto one of pixels.
type axis struct {
	low, high, step float64
	from, to        pixel
}

func (a axis) at(value float64) pixel {
	return a.from + pixel((value-a.low)/(a.high-a.low))*(a.to-a.from)
}

// roundAxis widens a range to whole steps of 1, 2 or 5 times a power of ten.
func roundAxis(low, high, leastStep float64, steps int, from, to pixel) axis {
	rough := max((high-low)/float64(steps), leastStep)
	power := math.Pow(10, math.Floor(math.Log10(rough)))
	multiples := []float64{1, 2, 5, 10}
	step := power * multiples[slices.IndexFunc(multiples, func(m float64) bool { return m == 10 || m*power >= rough })]
	low = math.Floor(low/step) * step
	return axis{low, max(math.Ceil(high/step)*step, low+step), step, from, to}
}

func (a axis) ticks() (ticks []tick) {
	decimals := max(0, int(math.Ceil(-math.Log10(a.step)-1e-9)))
	for value := a.low; value < a.high+a.step/2; value += a.step {
		ticks = append(ticks, tick{a.at(value), english.Sprintf(fmt.Sprintf("%%.%df", decimals), value)})
	}
	return ticks
}

// curveChart plots each setting's mean wait against a cost, of which budget is the bound or nil.
func (s *Study) curveChart(f frame, title string, cost func(*Result) float64, budget *float64) *chart {
	c := &chart{frame: f, Height: 420, Bottom: 368, XTitle: title}
	best, frontier := s.Recommended(), frontier(s.Sweep.Results, cost)
	shortest, longest, dearest := frontier[len(frontier)-1].MeanWait, 0.0, 0.0
	for _, r := range s.Sweep.Results {
		longest, dearest = max(longest, r.MeanWait), max(dearest, cost(r))
	}
	unit, name := 1.0, "seconds"
	if longest > 10*3600 {
		unit, name = 3600, "hours"
	} else if longest > 10*60 {
		unit, name = 60, "minutes"
	}
	c.YTitle = "Mean wait, " + name
	// The margin on the right is for labels.
	x := roundAxis(cost(frontier[0]), dearest+(dearest-cost(frontier[0]))/12, 0.01, f.mostTicks-2, plotLeft, f.Right())
	y := roundAxis(shortest/unit, longest/unit, 0.01, 7, c.Bottom, plotTop)
	c.XTicks, c.YTicks = x.ticks(), y.ticks()

	if limit := s.Budget.Wait; limit != nil && limit.Seconds()/unit >= y.low && limit.Seconds()/unit <= y.high {
		c.Paths = append(c.Paths, path{"budget", fmt.Sprintf("M%d %sH%s", plotLeft, y.at(limit.Seconds()/unit), f.Right())})
	}
	if budget != nil && *budget >= x.low && *budget <= x.high {
		c.Paths = append(c.Paths, path{"budget", fmt.Sprintf("M%s %dV%s", x.at(*budget), plotTop, c.Bottom)})
	}

	mark := func(r *Result, class, label string) dot {
		tip := fmt.Sprintf("%s: mean wait %s, %s node-hours", r.Settings.Flags(), wait(r.MeanWait), hours(cost(r)))
		c.Dots = append(c.Dots, dot{x.at(cost(r)), y.at(r.MeanWait / unit), class, label, tip})
		return c.Dots[len(c.Dots)-1]
	}
	for _, r := range s.Sweep.Results {
		if !slices.Contains(frontier, r) {
			mark(r, "beaten", "")
		}
	}
	var points []string
	for _, r := range frontier {
		d := mark(r, "unbeaten", "")
		points = append(points, fmt.Sprint(d.X, " ", d.Y))
	}
	c.Paths = append(c.Paths, path{"frontier", "M" + strings.Join(points, "L")})
	if best != s.Given {
		mark(s.Given, "given", "As given")
	}
	if best != nil {
		mark(best, "recommended", "Recommended")
	}
	return c
}

// sizeChart plots the mean numbers of nodes held and busy in each period.
func (s *Study) sizeChart(f frame, m meter, peak int) *chart {
	c := &chart{frame: f, Height: 250, Bottom: 218, YTitle: "Nodes, averaged over " + wait(m.width.Seconds())}
	x := axis{high: m.end.Seconds(), from: plotLeft, to: f.Right()}
	y := roundAxis(0, float64(peak), 1, 7, c.Bottom, plotTop)
	c.XTicks, c.YTicks = s.timeTicks(f, x, m.end), y.ticks()

	area := func(class string, nodeSeconds func(usage) float64) path {
		var data strings.Builder
		fmt.Fprintf(&data, "M%d %s", plotLeft, c.Bottom)
		for i, period := range m.periods {
			from := time.Duration(i) * m.width
			to := min(from+m.width, m.end)
			fmt.Fprintf(&data, "V%sH%s", y.at(nodeSeconds(period)/(to-from).Seconds()), x.at(to.Seconds()))
		}
		return path{class, fmt.Sprintf("%sV%sZ", &data, c.Bottom)}
	}
	c.Paths = []path{area("held", func(u usage) float64 { return u.held }), area("busy", func(u usage) float64 { return u.busy })}
	return c
}

// timeTicks gives dates in UTC, or times since the start for a trace without dates.
func (s *Study) timeTicks(f frame, x axis, end time.Duration) (ticks []tick) {
	steps := []time.Duration{time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 3 * time.Hour, 6 * time.Hour, units.Day, 2 * units.Day, units.Week}
	step := units.Week * (1 + end/time.Duration(f.mostTicks)/units.Week)
	if i := slices.IndexFunc(steps, func(step time.Duration) bool { return int64(end/step) < int64(f.mostTicks) }); i >= 0 {
		step = steps[i]
	}
	layout := f.dayLayout
	if step < units.Day {
		layout = f.hourLayout
	} else if step > 8*units.Week {
		layout = f.monthLayout
	}
	start := s.Scenario.start
	for at := start.Add(-1).Truncate(min(step, units.Day)).Add(min(step, units.Day)); at.Sub(start) <= end; at = at.Add(step) {
		label := at.Format(layout)
		if !s.Scenario.dated {
			label = units.FormatDuration(at.Sub(start))
		}
		ticks = append(ticks, tick{x.at(at.Sub(start).Seconds()), label})
	}
	return ticks
}
