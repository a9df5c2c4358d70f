package slurm

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// recordedAt is on slurmctld's clock, just after the recordings' jobs were submitted.
var recordedAt = time.Unix(1798169900, 0)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// withoutIDs leaves the ids in a demand to the one test that is about them.
var withoutIDs = cmp.Options{cmpopts.IgnoreFields(hpcclient.Job{}, "ID"), cmpopts.IgnoreFields(hpcclient.Ignored{}, "Example")}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, withoutIDs); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(err.Error(), part) }) {
		t.Errorf("got the error %v, want one with %q", err, parts)
	}
}

func recorded(tb testing.TB, name string) string {
	tb.Helper()
	return recordedIn(tb, oldestVersion, name)
}

func recordedIn(tb testing.TB, v version, name string) string {
	tb.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", v.String()+"-"+name))
	must(tb, err)
	return string(text)
}

func tokenOf(claims string) string {
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"HS256"}`)) + "." + encode([]byte(claims)) + ".c2lnbmVk"
}

var rootToken = tokenOf(`{"sun":"root"}`)

// job is a pending one-CPU job. Later members replace earlier ones.
func job(id int, members string) string {
	return fmt.Sprintf(`{"job_id":%d,"job_state":"PENDING","state_reason":"Resources","partition":"burst","priority":100,"cpus":1,"tasks":1,"node_count":1%s}`,
		id, strings.TrimSuffix(","+members, ","))
}

// node is a dynamic node with the owner's feature.
func node(name, state string, flags ...string) string {
	return fmt.Sprintf(`{"name":%q,"state":%q,"state_flags":["%s"],"features":"burst"}`, name, state, strings.Join(append(flags, "DYNAMIC_NORM"), `","`))
}

func list(name string, records ...string) string {
	return fmt.Sprintf(`{"errors":[],%q:[%s]}`, name, strings.Join(records, ","))
}

// rig is a client and its slurmrestd, which answers as it is told to.
type rig struct {
	*Client
	t *testing.T

	mu       sync.Mutex
	versions []version
	// replies has a body, or a whole HTTP response, by route. "ROUTE?" is for a read with update_time.
	replies  map[string]string
	requests []string
	header   http.Header
	elapsed  time.Duration
}

func newRig(t *testing.T, versions ...version) *rig {
	t.Helper()
	r := &rig{t: t, versions: versions, replies: map[string]string{
		"ping": `{"meta":{"Slurm":{"release":"22.05.8"}}}`,
		"diag": fmt.Sprintf(`{"statistics":{"req_time":%d}}`, recordedAt.Unix()),
		"jobs": list("jobs"), "nodes": list("nodes"), "reservations": list("reservations"),
		"partitions": list("partitions", `{"name":"burst","state":"UP","max_time_limit":60,"maximum_nodes_per_job":-1}`),
	}}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	var err error
	r.Client, err = New(Config{
		URL: server.URL, TokenFile: filepath.Join(t.TempDir(), "token"), Scontrol: os.Args[0], Timeout: time.Minute,
		OwnerFeature: "burst", Partitions: map[string][]string{"burst": {"ib", "a100", "3090"}},
	})
	must(t, err)
	// This machine's clock is a day behind slurmctld's.
	r.now = func() time.Time { return recordedAt.Add(r.elapsed - 24*time.Hour) }
	r.writeToken(rootToken)
	return r
}

func (r *rig) writeToken(text string) {
	r.t.Helper()
	must(r.t, os.WriteFile(r.config.TokenFile, []byte(text), 0o600))
}

func (r *rig) answer(route, reply string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.replies[route] = reply
}

// asked returns the requests since it was last called that match a pattern.
func (r *rig) asked(pattern string) (found []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, request := range r.requests {
		if regexp.MustCompile(pattern).MatchString(request) {
			found = append(found, request)
		}
	}
	r.requests = nil
	return found
}

func (r *rig) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	body, _ := io.ReadAll(request.Body)
	r.requests = append(r.requests, strings.TrimSpace(request.Method+" "+strings.TrimPrefix(request.RequestURI, "/slurm/")+" "+string(body)))
	r.header = request.Header

	name, route, _ := strings.Cut(strings.TrimPrefix(request.URL.Path, "/slurm/"), "/")
	if !slices.ContainsFunc(r.versions, func(v version) bool { return v.String() == name }) {
		http.NotFound(w, request)
		return
	}
	reply, told := r.replies[route]
	if since, ok := r.replies[route+"?"]; ok && request.URL.Query().Has("update_time") {
		reply = since
	}
	if !told {
		reply = "{}"
	}
	if !strings.HasPrefix(reply, "HTTP/") {
		_, _ = io.WriteString(w, reply)
		return
	}
	response, err := http.ReadResponse(bufio.NewReader(strings.NewReader(reply)), nil)
	if err != nil {
		r.t.Error(err)
		return
	}
	defer response.Body.Close()
	w.Header()["Location"] = response.Header["Location"]
	w.WriteHeader(response.StatusCode)
	_, _ = io.Copy(w, response.Body)
}

func status(code int, body string) string { return fmt.Sprintf("HTTP/1.1 %d X\r\n\r\n%s", code, body) }
