package head

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab/world"
)

const (
	step      = time.Second
	deadAfter = 3 * time.Second
)

// rig calls a head's handler directly, in virtual time.
type rig struct {
	Faults
	t          *testing.T
	handler    http.Handler
	tlsVersion uint16
}

func withHead(t *testing.T, quirks Quirks, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := new(world.World)
		defer w.Close()
		h := New(w, Config{Certificate: []byte("ours"), StepTime: step, DeadAfter: deadAfter, Quirks: quirks})
		test(&rig{Faults: h.Faults(), t: t, handler: h.Handler(), tlsVersion: tls.VersionTLS12})
	})
}

func (r *rig) request(route Route, body string) *http.Request {
	method, path, _ := strings.Cut(string(route), " ")
	request := httptest.NewRequestWithContext(r.t.Context(), method, "/HpcManager/api/"+path, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Content-Length", strconv.Itoa(len(body)))
	request.TLS = &tls.ConnectionState{Version: r.tlsVersion, PeerCertificates: []*x509.Certificate{{Raw: []byte("ours")}}}
	return request
}

// send gives the status and the body, or "dropped".
func (r *rig) send(request *http.Request) (answer string) {
	defer func() {
		if cause := recover(); cause == http.ErrAbortHandler { //nolint:errorlint // net/http compares it so too
			answer = "dropped"
		} else if cause != nil {
			panic(cause)
		}
	}()
	recorder := httptest.NewRecorder()
	r.handler.ServeHTTP(recorder, request)
	return fmt.Sprint(recorder.Code, " ", recorder.Body)
}

func (r *rig) call(route Route, body string) string { return r.send(r.request(route, body)) }

func (r *rig) wait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *rig) boot(m world.Agent) (stop func()) {
	var stopLocked func()
	r.h.world.Do(func() { stopLocked = r.h.StartServices(m) })
	return func() { r.h.world.Do(stopLocked) }
}

func (r *rig) assign(name string) {
	r.call(AssignTemplate, fmt.Sprintf(`{"nodeNames":[%q],"templateName":%q}`, name, defaultTemplate))
}

// online takes a host of 8 cores and 2 sockets all the way to Online.
func (r *rig) online(name string) (stop func()) {
	stop = r.boot(world.Agent{Host: name, Cores: 8, Sockets: 2})
	r.assign(name)
	r.wait(step)
	r.call(BringOnline, fmt.Sprintf("[%q]", name))
	r.wait(step)
	return stop
}

func (r *rig) submit(j Job) { r.h.world.Do(func() { r.h.Submit(j) }) }

func (r *rig) finish(id int) { r.h.world.Do(func() { r.h.Finish(id) }) }

func (r *rig) summary(describe func(State) []string) (text string) {
	r.h.world.View(func() { text = strings.Join(describe(r.h.State()), " ") })
	return text
}

func (r *rig) nodes() string {
	return r.summary(func(s State) (list []string) {
		for _, e := range s.Entries {
			list = append(list, fmt.Sprintf("%s:%s/%s", e.Name, e.State, e.Health))
		}
		return list
	})
}

func (r *rig) jobs() string {
	return r.summary(func(s State) (list []string) {
		for _, j := range s.Jobs {
			list = append(list, fmt.Sprint(j.State, j.Nodes)+strings.Repeat("!", j.Lost))
		}
		return list
	})
}

func (r *rig) violations() string {
	return r.summary(func(State) (list []string) {
		for _, v := range r.h.world.Violations() {
			list = append(list, string(v.Rule))
		}
		return list
	})
}

func (r *rig) expect(got, want string) {
	r.t.Helper()
	if got != want {
		r.t.Fatalf("got  %s\nwant %s", got, want)
	}
}

func (r *rig) expectPart(got, want string) {
	r.t.Helper()
	if !strings.Contains(got, want) {
		r.t.Fatalf("got %s\nwant it to contain %s", got, want)
	}
}
