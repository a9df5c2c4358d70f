package master

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/hpcpool/hpcpool/internal/lab/world"
)

const (
	streamHeader = "Mesos-Stream-Id"
	maxCallBytes = 64 << 20
)

// answer is the response to a call.
type answer struct {
	status int
	text   string
	stream *stream
	crash  bool
}

func badRequest(text string) answer { return answer{status: http.StatusBadRequest, text: text} }

func (a answer) write(w http.ResponseWriter) {
	if a.text != "" {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	}
	w.WriteHeader(a.status)
	_, _ = io.WriteString(w, a.text)
}

func (m *Master) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch path := strings.TrimPrefix(r.URL.Path, "/master"); {
	case path == "/api/v1/scheduler":
		m.serveScheduler(w, r)
	case path == "/api/v1" && !m.config.NoOperatorAPI:
		m.serveOperator(w, r)
	case path == "/version":
		writeJSON(w, fmt.Appendf(nil, `{"version":%q}`, version))
	case path != "/health":
		w.WriteHeader(http.StatusNotFound)
	}
}

// readCall makes the checks that both APIs share, in a real master's order.
// If one fails it has answered, and ok is false.
func (m *Master) readCall(w http.ResponseWriter, r *http.Request, realm string, into any) (login string, ok bool) {
	var refusal answer
	login, ok = m.login(r)
	switch contentType := r.Header.Get("Content-Type"); {
	case !ok:
		w.Header().Set("WWW-Authenticate", fmt.Sprintf("Basic realm=%q", realm))
		refusal = answer{status: http.StatusUnauthorized, text: "401 Unauthorized."}
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		refusal = answer{status: http.StatusMethodNotAllowed,
			text: fmt.Sprintf("405 Method Not Allowed. Expecting one of { 'POST' }, but received '%s'.", r.Method)}
	case contentType == "":
		refusal = badRequest("Expecting 'Content-Type' to be present")
	case contentType != "application/json":
		refusal = answer{status: http.StatusUnsupportedMediaType, text: "Expecting 'Content-Type' of application/json or application/x-protobuf"}
	default:
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxCallBytes))
		if err != nil {
			refusal = badRequest("Failed to read body: " + err.Error())
		} else if refusal = badRequest(decode(body, into)); refusal.text == "" {
			return login, true
		}
	}
	refusal.write(w)
	return "", false
}

func (m *Master) login(r *http.Request) (principal string, ok bool) {
	if len(m.config.Logins) == 0 {
		return "", true
	}
	principal, secret, _ := r.BasicAuth()
	want, known := m.config.Logins[principal]
	return principal, known && secret == want
}

func (m *Master) serveScheduler(w http.ResponseWriter, r *http.Request) {
	var c call
	login, ok := m.readCall(w, r, "mesos-master-scheduler", &c)
	if !ok {
		return
	}
	if problem := c.problem(login); problem != "" {
		badRequest("Failed to validate scheduler::Call: " + problem).write(w)
		return
	}
	var a answer
	m.world.Do(func() {
		m.counters.MesosCalls[c.Type]++
		if c.Type == "SUBSCRIBE" {
			a = m.answerSubscribe(c.Subscribe, r.Header, login)
		} else {
			a = m.answerCall(&c, r.Header.Get(streamHeader), login)
		}
	})
	switch {
	case a.crash:
		panic(http.ErrAbortHandler)
	case a.stream != nil:
		m.serveStream(w, r, a.stream)
	default:
		a.write(w)
	}
}

func (m *Master) answerSubscribe(c *subscribeCall, header http.Header, login string) answer {
	accept := header.Get("Accept")
	switch {
	case accept != "" && !strings.Contains(accept, "application/json") && !strings.Contains(accept, "/*"):
		return answer{status: http.StatusNotAcceptable, text: "Expecting 'Accept' to allow 'application/x-protobuf' or 'application/json'"}
	case header.Values(streamHeader) != nil:
		return badRequest("Subscribe calls should not include the 'Mesos-Stream-Id' header")
	case m.drops("SUBSCRIBE"):
		return answer{status: http.StatusAccepted}
	}
	return answer{stream: m.subscribe(c, login)}
}

func (m *Master) answerCall(c *call, streamID, login string) answer {
	switch f := m.frameworksByID[c.FrameworkID.Value]; {
	case f == nil || f.removed || f.forgotten:
		return badRequest("Framework cannot be found")
	case c.Type == "UNKNOWN":
		m.world.Violate(world.AbortedMaster, "framework %s sent a call of type UNKNOWN", f.id)
		m.restart(0)
		return answer{crash: true}
	case login != "" && login != f.principal:
		return badRequest(principalMismatch(login, f.principal))
	case f.stream == nil:
		return answer{status: http.StatusForbidden, text: "Framework is not subscribed"}
	case streamID == "":
		return badRequest("All non-subscribe calls should include the 'Mesos-Stream-Id' header")
	case streamID != f.stream.id:
		return badRequest(fmt.Sprintf("The stream ID '%s' included in this request didn't match the stream ID currently associated with framework ID %s", streamID, f.id))
	case m.drops(c.Type):
		return answer{status: http.StatusAccepted}
	default:
		m.perform(f, c)
		return answer{status: http.StatusAccepted}
	}
}

func (m *Master) drops(callType string) bool {
	if m.callsToDrop[callType] <= 0 {
		return false
	}
	m.callsToDrop[callType]--
	return true
}

func (m *Master) perform(f *framework, c *call) {
	switch c.Type {
	case "ACCEPT":
		m.accept(f, c.Accept)
	case "DECLINE":
		m.decline(f, c.Decline)
	case "ACCEPT_INVERSE_OFFERS":
		f.answerInverseOffers(c.AcceptInverse)
	case "DECLINE_INVERSE_OFFERS":
		f.answerInverseOffers(c.DeclineInverse)
	case "REVIVE":
		m.revive(f, c.Revive)
	case "SUPPRESS":
		f.suppress(c.Suppress)
	case "KILL":
		m.kill(f, *c.Kill)
	case "ACKNOWLEDGE":
		m.acknowledge(f, c.Acknowledge)
	case "RECONCILE":
		m.reconcile(f, c.Reconcile)
	case "TEARDOWN":
		m.teardown(f)
	}
}
