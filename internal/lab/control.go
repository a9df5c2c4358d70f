package lab

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab/head"
)

const (
	maxControlBytes = 4096
	maxUnits        = 10_000_000
	maxJobSeconds   = 365 * 24 * 3600
)

var hostPattern = regexp.MustCompile(`^[[:alnum:]][[:alnum:]._-]{0,252}$`)

// controlHandler serves the API at ControlURL:
//
//	POST   /jobs                  {"cores"|"nodes"|"sockets", "group", "seconds"}; answers {"id"}
//	GET    /jobs/{id}
//	DELETE /jobs/{id}             finishes or cancels it
//	GET    /snapshot
//	POST   /hosts/{name}          {"machine", "setup", "output"}; see [switches]
//	POST   /hosts/{name}/services ?cores=N&sockets=N; the node runs while the request is open
//
// It has no login, so it refuses whatever a web page could send.
func (l *Lab) controlHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /jobs", l.postJob)
	mux.HandleFunc("GET /jobs/{id}", l.serveJob)
	mux.HandleFunc("DELETE /jobs/{id}", l.serveJob)
	mux.HandleFunc("GET /snapshot", func(w http.ResponseWriter, _ *http.Request) { respond(w, http.StatusOK, l.Snapshot()) })
	mux.HandleFunc("POST /hosts/{name}", l.flipSwitches)
	mux.HandleFunc("POST /hosts/{name}/services", l.holdServices)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
		switch {
		case r.Header.Values("Origin") != nil:
			refuse(w, http.StatusForbidden, "requests from web pages are refused: send no Origin header")
		case !isLoopback((&url.URL{Host: r.Host}).Hostname()):
			refuse(w, http.StatusForbidden, "call the lab by a loopback address")
		case r.Method == http.MethodPost && mediaType != "application/json":
			refuse(w, http.StatusUnsupportedMediaType, "send the header Content-Type: application/json")
		default:
			r.Body = http.MaxBytesReader(w, r.Body, maxControlBytes)
			mux.ServeHTTP(w, r)
		}
	})
}

func (l *Lab) postJob(w http.ResponseWriter, r *http.Request) {
	job, err := readJob(r.Body)
	if err != nil {
		refuseBody(w, err)
		return
	}
	respond(w, http.StatusCreated, map[string]int{"id": l.Submit(job)})
}

func readJob(body io.Reader) (Job, error) {
	var posted struct {
		Cores, Nodes, Sockets int
		Group                 string
		Seconds               float64
	}
	decoder := json.NewDecoder(body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&posted); err != nil {
		return Job{}, fmt.Errorf(`send a job like {"cores": 8, "group": "Render", "seconds": 30}: %w`, err)
	}
	if max(posted.Cores, posted.Nodes, posted.Sockets) > maxUnits || posted.Seconds < 0 || posted.Seconds > maxJobSeconds {
		return Job{}, fmt.Errorf("a job can ask for at most %d units, and for 0 to %d seconds", maxUnits, maxJobSeconds)
	}
	job := Job{
		Cores: posted.Cores, Nodes: posted.Nodes, Sockets: posted.Sockets, Group: posted.Group,
		Duration: time.Duration(posted.Seconds * float64(time.Second)),
	}
	return job, job.Check()
}

func (l *Lab) serveJob(w http.ResponseWriter, r *http.Request) {
	id, _ := strconv.Atoi(r.PathValue("id")) // no job has the id 0
	var status head.JobStatus
	var found bool
	l.world.Do(func() {
		if r.Method == http.MethodDelete {
			l.head.Finish(id)
		}
		status, found = l.head.Job(id)
	})
	if !found {
		refuse(w, http.StatusNotFound, fmt.Sprintf("no job has the id %q", r.PathValue("id")))
		return
	}
	respond(w, http.StatusOK, status)
}

func (l *Lab) holdServices(w http.ResponseWriter, r *http.Request) {
	name, query := r.PathValue("name"), r.URL.Query()
	cores, _ := strconv.Atoi(query.Get("cores")) // what fails to parse is out of range
	sockets, _ := strconv.Atoi(cmp.Or(query.Get("sockets"), "1"))
	if !hostPattern.MatchString(name) || sockets < 1 || cores < sockets || cores > maxUnits {
		refuse(w, http.StatusBadRequest, "give a host name and at least one core for each socket, as in /hosts/cn01/services?cores=8&sockets=2")
		return
	}
	// The server notices a client's leaving only once the body has been read.
	if _, err := io.Copy(io.Discard, r.Body); err != nil {
		refuseBody(w, err)
		return
	}
	var stop func()
	l.world.Do(func() { stop = l.head.StartServices(Agent{Host: name, Cores: cores, Sockets: sockets}) })
	defer l.world.Do(stop)
	respond(w, http.StatusOK, map[string]string{"host": name})
	if http.NewResponseController(w).Flush() == nil {
		<-r.Context().Done()
	}
}

func respond[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has left
}

func refuse(w http.ResponseWriter, status int, message string) {
	respond(w, status, map[string]string{"error": message})
}

func refuseBody(w http.ResponseWriter, err error) {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		refuse(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("a body can have at most %d bytes", maxControlBytes))
		return
	}
	refuse(w, http.StatusBadRequest, err.Error())
}

// SubmitExample is a command with which a person can submit a job.
func (l *Lab) SubmitExample() string {
	return `curl -H 'Content-Type: application/json' -d '{"cores": 20, "seconds": 15}' ` + l.ControlURL + "/jobs"
}
