package lab

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab/head"
)

func TestAnOpenRequestIsANode(t *testing.T) {
	c := startLab(t, Options{DeadAfter: time.Millisecond})
	if got := c.expect(http.StatusCreated, http.MethodPost, c.ControlURL+"/jobs", `{"sockets":2,"seconds":3600}`); got != "{\"id\":1}\n" {
		t.Fatalf("got %s", got)
	}
	services := c.open(http.MethodPost, c.ControlURL+"/hosts/cn01.corp/services?cores=8&sockets=2", "{}")
	c.bringOnline(1)
	var s Snapshot
	if err := json.Unmarshal([]byte(c.expect(http.StatusOK, http.MethodGet, c.ControlURL+"/snapshot", "")), &s); err != nil {
		t.Fatal(err)
	}
	if job := s.Job(1); job.State != JobRunning || job.Job.Duration != time.Hour || len(s.ReadyNodes()) != 1 {
		t.Fatalf("got %+v", s)
	}
	if got := c.expect(http.StatusOK, http.MethodDelete, c.ControlURL+"/jobs/1", ""); !strings.Contains(got, `"state":"Finished"`) {
		t.Errorf("got %s", got)
	}
	_ = services.Body.Close()
	c.await("the node's death", func(s Snapshot) bool { return s.Entries[0].Health == head.Error })
}

func TestControlRefusals(t *testing.T) {
	c := startLab(t, Options{Agents: Machines("cn", 1, 1)})
	const job = `{"cores":1}`
	for _, bad := range []struct {
		status     int
		path, body string
		headers    []string
	}{
		{http.StatusForbidden, "/jobs", job, []string{"Origin", "null"}},
		{http.StatusForbidden, "/jobs", job, []string{"Host", "lab.example"}},
		{http.StatusUnsupportedMediaType, "/jobs", job, []string{"Content-Type", "text/plain"}},
		{http.StatusRequestEntityTooLarge, "/jobs", strings.Repeat(" ", maxControlBytes) + job, nil},
		{http.StatusBadRequest, "/jobs", `{"core":1}`, nil},
		{http.StatusBadRequest, "/jobs", `{"cores":1,"nodes":1}`, nil},
		{http.StatusBadRequest, "/jobs", `{"cores":-1}`, nil},
		{http.StatusBadRequest, "/jobs", `{"cores":1,"seconds":1e30}`, nil},
		{http.StatusNotFound, "/hosts/cn02", `{"machine":"kill"}`, nil},
		{http.StatusBadRequest, "/hosts/cn01", `{}`, nil},
		{http.StatusBadRequest, "/hosts/cn01", `{"machine":"melt"}`, nil},
		{http.StatusBadRequest, "/hosts/cn01", `{"setup":"sulks"}`, nil},
		{http.StatusBadRequest, "/hosts/cn01/services", "", nil},
		{http.StatusBadRequest, "/hosts/a%20b/services?cores=1", "", nil},
	} {
		c.expect(bad.status, http.MethodPost, c.ControlURL+bad.path, bad.body, bad.headers...)
	}
	c.expect(http.StatusNotFound, http.MethodDelete, c.ControlURL+"/jobs/1", "")
	if s := c.Snapshot(); len(s.Jobs)+len(s.Entries) != 0 {
		t.Errorf("a refused request had an effect: %+v", s)
	}
}
