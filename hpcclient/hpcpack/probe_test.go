package hpcpack

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/hpcpool/hpcpool/internal/security/trust"
)

func TestAProbeReadsOneHeadAndKeepsAReplyThatItCannotUse(t *testing.T) {
	paths := make(chan string, 10)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		paths <- r.URL.Path
		_, _ = io.WriteString(w, "<html>")
	}))
	defer server.Close()
	client, err := New(Config{URLs: []string{server.URL + "/first", server.URL + "/second"}, Terms: trust.Terms{Pins: []string{trust.Thumbprint(server.Certificate())}}})
	if err != nil {
		t.Fatal(err)
	}

	reply, err := client.Probe(t.Context(), 1, GroupsRoute)
	if !errors.Is(err, errBadReply) || !reply.Reached || reply.Status != http.StatusOK || string(reply.Body) != "<html>" || !reply.Certificate.Equal(server.Certificate()) {
		t.Errorf("got %+v and %v", reply, err)
	}
	for route, head := range map[Route]int{"nodes/remove": 0, "node-groups/Mesos": 0, "nodes/status": 2} {
		if _, err := client.Probe(t.Context(), head, route, "CN01"); err == nil {
			t.Errorf("%s on head %d was not refused", route, head)
		}
	}
	close(paths)
	var got []string
	for path := range paths {
		got = append(got, path)
	}
	if want := []string{"/second/HpcManager/api/node-groups"}; !slices.Equal(got, want) {
		t.Errorf("the heads saw %q, want %q", got, want)
	}
}
