package page_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/hpcpool/hpcpool/internal/testing/testpage"
)

// week is a history with a step for each day. On the first, every node went from busy to idle. On the third, no controller ran.
func week(start time.Time) string {
	day := func(n time.Duration) string { return start.Add(n * 24 * time.Hour).Format(time.RFC3339) }
	const (
		none = "[0, 0, null, 0, 0, 0, 0]"
		held = "[1100, 1100, null, 900, 900, 600, 600]"
		busy = "[1100, 0, null, 500, 900, 200, 600]"
		idle = "[1100, 1100, null, 300, 0, 400, 0]"
	)
	return fmt.Sprintf(`{"time": %[5]q, "total": 1, "states": {"draining": 1},
		"series": {"start": %[6]q, "step_seconds": 86400, "demand_cores": %[1]s, "demand_nodes": %[1]s, "demand_sockets": %[1]s,
			"arriving_cores": %[1]s, "arriving_nodes": %[1]s, "held_cores": %[2]s, "held_nodes": %[2]s,
			"busy_cores": %[3]s, "busy_nodes": %[3]s, "idle_cores": %[4]s, "idle_nodes": %[4]s},
		"nodes": [{"name": "cn1", "host": "cn1", "pool": "general", "cores": 1, "spans": [
			{"since": %[6]q, "state": "running", "reason": "joined"},
			{"since": %[7]q, "state": "running", "reason": "joined", "unknown": true},
			{"since": %[8]q, "state": "running", "reason": "joined", "idle": true},
			{"since": %[9]q, "state": "draining", "reason": "max-age"},
			{"since": %[10]q, "state": "draining", "reason": "max-age", "unknown": true}]}]}`,
		none, held, busy, idle, day(7), day(0), day(2), day(3), day(5), day(6))
}

func TestAWeekHidesNoWorkAndShowsWhatIsNotKnown(t *testing.T) {
	t.Parallel()
	s := setStage(t)
	s.show(t, crowd("cn1"))
	history := week(time.Now().Add(-7 * 24 * time.Hour))
	routes := http.NewServeMux()
	routes.Handle("/", s.server)
	routes.HandleFunc("/api/v1/history", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, history) })
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	b := testpage.Open(t, server.URL+"/?window=168h&node=CN1")

	for i, step := range []string{"Draining for 2 daysIt was nearing its maximum age", "Idle for 2 days", "Not known for 24 h", "Busy for 2 days"} {
		b.AwaitText(fmt.Sprintf("#story-steps li:nth-child(%d)", i+1), step)
	}
	b.AwaitThat(".track", `[...e.children].map((bar) => bar.classList[1]).join() === 'busy,unknown,idle,draining'`)
	b.AwaitThat("#node-axis", `e.children.length >= 3 && [...e.children].every((label) => /^[A-Z][a-z]+ \d+$/.test(label.textContent))`)

	// Of the areas at a point of the upper plot, the last is in front.
	awaitArea := func(day float64, look string) {
		b.AwaitThat(".plot svg", fmt.Sprintf(`[...e.querySelectorAll('path')]
			.findLast((area) => area.isPointInFill(new DOMPoint(e.clientWidth * %v / 7, e.clientHeight * .45)))?.classList[0] === %q`, day, look))
	}
	awaitArea(0.5, "busy")
	awaitArea(1.5, "idle")
	awaitArea(2.5, "unknown")
	b.Press("#chart", kb.Home)
	b.AwaitText(".readout", "Held1,100Arriving0Idle1,100Busy1,100")
	b.Press("#chart", kb.ArrowRight+kb.ArrowRight)
	b.AwaitText(".readout", "Busynot known")
	b.Photograph("week")
	b.CheckConduct()
}
