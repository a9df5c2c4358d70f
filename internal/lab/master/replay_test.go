package master

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
)

// A real master needs a little time for what the lab does at once, so an event
// may come somewhat earlier than recorded, but hardly later.
const (
	mayBeEarly = 300 * time.Millisecond
	mayBeLate  = 30 * time.Millisecond
)

type replayCase struct {
	name   string
	config Config
	until  float64                  // seconds; 0 = to the end
	skip   []string                 // connections that use what the lab lacks
	faults map[float64]func(Faults) // what the recording's notes did, by time
}

const cn01 = "cn01.example.test"

var replayCases = []replayCase{
	{name: "01-subscribe"},
	{name: "02-attributes"},
	{name: "04-reservations"},
	{name: "05-launch-whole-node"},
	{name: "08-acknowledge-retry"},
	{name: "10-kill-unknown"},
	{name: "12-invalid-task"},
	{name: "13-stale-offer", config: Config{OfferTimeout: 4 * time.Second}},
	{name: "14-two-offers-one-accept", until: 2.2}, // then offers follow a new agent's start-up
	{name: "16-filters-suppress-revive"},
	{name: "18-reconcile"},
	{name: "19-resubscribe"},
	{name: "20-second-subscriber"},
	{name: "21-bad-calls"},
	{
		name:   "22-basic-auth",
		config: Config{Logins: map[string]string{"pool": "example-pool", "other": "example-other"}},
		skip:   []string{"D", "F"}, // ACLs
	},
	{
		name:  "23-agent-lost-partition-aware",
		until: 28, // then the real agent's offer overtakes an update, which comes twice
		faults: map[float64]func(Faults){
			2.035: func(f Faults) { f.PartitionAgent(cn01, 6900*time.Millisecond) },
			15.4:  func(f Faults) { f.HealAgent(cn01) },
			18.21: func(f Faults) { f.CrashAgent(cn01, 7200*time.Millisecond) },
		},
	},
	{
		name: "26-master-restart",
		faults: map[float64]func(Faults){
			2.23: func(f Faults) { f.RestartMaster(74900 * time.Millisecond) },
			81.4: func(f Faults) { f.RestartMaster(time.Minute) },
		},
	},
}

// TestReplay sends a real master's recorded calls to the lab at their recorded
// times, and expects the same responses and the same events in the same order.
func TestReplay(t *testing.T) {
	for _, c := range replayCases {
		t.Run(c.name, func(t *testing.T) {
			lines := c.script(readRecording(t, c.name))
			synctest.Test(t, func(t *testing.T) {
				c.config.AllocationInterval = time.Hour // the recording has its own ticks
				r := &replay{
					rig: newRig(t, c.config), faults: c.faults, began: time.Now(),
					streams: map[string]*subscription{}, ours: map[string]string{"master1.example.test": "127.0.0.1"},
				}
				for _, l := range lines {
					r.play(l)
				}
				for conn, s := range r.streams {
					if extra, ok := s.next(); ok {
						t.Errorf("stream %s has an event that was not recorded: %s", conn, extra.record)
					}
				}
			})
		})
	}
}

func (c replayCase) script(lines []line) []line {
	// A real master's first offers can overtake its first heartbeat; the lab's never do.
	for i := 2; i < len(lines); i++ {
		if lines[i-2].is("SUBSCRIBED") && lines[i-1].is("OFFERS") && lines[i].is("HEARTBEAT") {
			lines[i-1], lines[i] = lines[i], lines[i-1]
		}
	}
	for at := range c.faults {
		before := slices.IndexFunc(lines, func(l line) bool { return l.T >= at })
		lines = slices.Insert(lines, before, line{Kind: "fault", T: at})
	}
	return slices.DeleteFunc(lines, func(l line) bool {
		unanswered := l.Kind == "call" && l.Status == 0 // the real master was down
		lacking := l.Path == "/version" || l.Path == "/api/v1" && !l.is("GET_AGENTS")
		return unanswered || lacking || slices.Contains(c.skip, l.Conn) || c.until > 0 && l.T > c.until
	})
}

type replay struct {
	*rig
	faults  map[float64]func(Faults)
	began   time.Time
	streams map[string]*subscription
	ours    map[string]string // recorded identifier to the lab's
}

var identifier = regexp.MustCompile(`[[:xdigit:]]{8}-[[:xdigit:]-]{27}(-O\d+)?|[\w+/]{22}==|master1\.example\.test`)

func (r *replay) translate(recorded string) string {
	return identifier.ReplaceAllStringFunc(recorded, func(theirs string) string { return cmp.Or(r.ours[theirs], theirs) })
}

func (r *replay) play(l line) {
	time.Sleep(time.Until(r.began.Add(seconds(l.T))))
	synctest.Wait()
	switch l.Kind {
	case "tick":
		r.world.Do(r.allocate)
	case "fault":
		r.faults[l.T](r.Faults())
	case "note":
		r.note(l)
	case "call":
		r.call(l)
	case "event":
		r.event(l)
	}
}

func (r *replay) note(l line) {
	if agent, ok := agentIn(l.Text); ok && r.agentsByHost[agent.Host] == nil {
		r.world.Do(func() {
			if err := r.AddAgent(agent); (err != nil) != strings.Contains(l.Text, "{") { // a set aborts a real agent
				r.t.Fatalf("%s: %v", l.Text, err)
			}
		})
	}
	if l.Text == "client closed the stream" {
		r.streams[l.Conn].close()
	}
	if strings.HasPrefix(l.Text, "stream ended") {
		if err := r.streams[l.Conn].ended(); err == nil || errors.Is(err, io.EOF) != strings.Contains(l.Text, "with the final") {
			r.t.Fatalf("at %v: %s, but in the lab: %v", l.T, l.Text, err)
		}
	}
}

func (r *replay) call(l line) {
	body := string(l.Body)
	_ = json.Unmarshal(l.Body, &body) // a body that was not JSON is recorded as a string
	header := map[string]string{}
	for name, value := range l.RequestHeaders {
		header[name] = r.translate(value)
	}
	got := r.request(cmp.Or(l.Method, http.MethodPost), l.Path, header, r.translate(body))
	if got.status != l.Status {
		r.t.Fatalf("at %v: %s\ngot %d %s, want %d %s", l.T, body, got.status, got.body, l.Status, l.ResponseBody)
	}
	for _, name := range []string{"Content-Type", "Allow", "WWW-Authenticate"} {
		r.expect(l, l.ResponseHeaders[name], got.header.Get(name))
	}
	switch want := r.translate(l.ResponseBody); {
	case got.events != nil:
		r.streams[l.Conn] = got.events
		r.ours[l.ResponseHeaders[streamHeader]] = got.header.Get(streamHeader)
		if _, record, ok := strings.Cut(l.ResponseBody, "\n"); ok { // a stream so short that it was recorded whole
			r.event(line{T: l.T, Conn: l.Conn, Body: json.RawMessage(record)})
		}
	case strings.HasPrefix(want, "{"):
		r.expect(l, shape(r.t, want), shape(r.t, got.body))
	default:
		r.expect(l, want, got.body)
	}
}

func (r *replay) event(l line) {
	got, ok := r.streams[l.Conn].next()
	if !ok {
		time.Sleep(mayBeLate)
		if got, ok = r.streams[l.Conn].next(); !ok {
			r.t.Fatalf("at %v: the lab did not send %s", l.T, l.Body)
		}
	}
	ours := shape(r.t, got.record)
	r.learn(shape(r.t, string(l.Body)), ours)
	r.expect(l, shape(r.t, r.translate(string(l.Body))), ours)
	if early := seconds(l.T) - got.at.Sub(r.began); early > mayBeEarly {
		r.t.Fatalf("at %v: the lab was %v early with %s", l.T, early, got.record)
	}
}

// learn pairs the identifiers that an event introduces. A pair never changes.
func (r *replay) learn(theirs, ours any) {
	pair := func(theirs, ours any, path ...string) {
		if recorded := textAt(theirs, path...); recorded != "" && r.ours[recorded] == "" {
			r.ours[recorded] = textAt(ours, path...)
		}
	}
	pair(theirs, ours, "subscribed", "master_info", "id")
	pair(theirs, ours, "update", "status", "uuid")
	theirOffers, _ := memberAt(theirs, "offers", "offers").([]any)
	ourOffers, _ := memberAt(ours, "offers", "offers").([]any)
	for i := range min(len(theirOffers), len(ourOffers)) {
		pair(theirOffers[i], ourOffers[i], "id", "value")
	}
}

func (r *replay) expect(l line, want, got any) {
	if diff := gocmp.Diff(want, got); diff != "" {
		r.t.Fatalf("at %v (-recorded +lab):\n%s", l.T, diff)
	}
}
