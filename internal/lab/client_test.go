package lab

import (
	"bufio"
	"context"
	"crypto/sha1"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
)

// client plays a controller by hand, over the lab's real sockets.
type client struct {
	*Lab
	tb       testing.TB
	http     *http.Client
	streamID string
}

func startLab(tb testing.TB, options Options) *client {
	tb.Helper()
	l, err := Start(options)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(l.Close)
	certificate, err := tls.X509KeyPair(l.CertificatePEM, l.CertificatePEM)
	if err != nil {
		tb.Fatal(err)
	}
	return &client{Lab: l, tb: tb, http: pinnedClient(l.Thumbprint, certificate)}
}

func pinnedClient(thumbprint string, certificates ...tls.Certificate) *http.Client {
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{
		Certificates:       certificates,
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if fmt.Sprintf("%X", sha1.Sum(state.PeerCertificates[0].Raw)) != thumbprint {
				return errors.New("wrong thumbprint")
			}
			return nil
		},
	}}}
}

// open sends a request. Headers come as name, value, name, value.
func (c *client) open(method, url, body string, headers ...string) *http.Response {
	c.tb.Helper()
	request, err := http.NewRequestWithContext(c.tb.Context(), method, url, strings.NewReader(body))
	if err != nil {
		c.tb.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := c.http.Do(request)
	if err != nil {
		c.tb.Fatal(err)
	}
	return response
}

func (c *client) expect(status int, method, url, body string, headers ...string) string {
	c.tb.Helper()
	response := c.open(method, url, body, headers...)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != status {
		c.tb.Fatalf("%s %s: got %s %s (%v), want %d", method, url, response.Status, text, err, status)
	}
	return string(text)
}

func (c *client) await(what string, done func(Snapshot) bool) Snapshot {
	c.tb.Helper()
	ctx, cancel := context.WithTimeout(c.tb.Context(), time.Minute)
	defer cancel()
	s, err := c.WaitFor(ctx, done)
	if err != nil {
		c.tb.Fatalf("waiting for %s: %v", what, err)
	}
	return s
}

type offer struct {
	ID        json.RawMessage `json:"id"`
	AgentID   json.RawMessage `json:"agent_id"`
	Hostname  string          `json:"hostname"`
	Resources json.RawMessage `json:"resources"`
}

// subscribe returns the first offers, and discards all later events.
func (c *client) subscribe(url string) []offer {
	c.tb.Helper()
	response := c.open(http.MethodPost, url+"/api/v1/scheduler", //nolint:bodyclose // it ends with the test
		`{"type":"SUBSCRIBE","framework_id":{"value":"f"},"subscribe":{"framework_info":{"id":{"value":"f"},"user":"u","name":"n","checkpoint":true}}}`)
	c.streamID = response.Header.Get("Mesos-Stream-Id")
	stream := bufio.NewReader(response.Body)
	for {
		var length int64
		var event struct{ Offers *struct{ Offers []offer } }
		_, err := fmt.Fscanf(stream, "%d\n", &length)
		if err = errors.Join(err, json.NewDecoder(io.LimitReader(stream, length)).Decode(&event)); err != nil {
			c.tb.Fatal(err)
		}
		if event.Offers != nil {
			go func() { _, _ = io.Copy(io.Discard, stream) }()
			return event.Offers.Offers
		}
	}
}

func (c *client) call(members string) {
	c.tb.Helper()
	c.expect(http.StatusAccepted, http.MethodPost, c.MesosURL+"/api/v1/scheduler",
		`{"framework_id":{"value":"f"},`+members+"}", "Mesos-Stream-Id", c.streamID)
}

// launchOnAll starts a task on every agent, with the host's name as its id.
func (c *client) launchOnAll() {
	c.tb.Helper()
	for _, o := range c.subscribe(c.MesosURL) {
		c.call(fmt.Sprintf(`"type":"ACCEPT","accept":{"offer_ids":[%s],"operations":[{"type":"LAUNCH","launch":{"task_infos":[{
			"name":"n","task_id":{"value":%q},"agent_id":%s,"resources":%s,"command":{"shell":false,"value":"setup","arguments":["setup","a b"],
			"uris":[{"value":"file:///setup"}],"environment":{"variables":[{"name":"K","value":"v"}]}}}]}}]}`, o.ID, o.Hostname, o.AgentID, o.Resources))
	}
}

func (c *client) kill(host string) {
	c.tb.Helper()
	c.call(fmt.Sprintf(`"type":"KILL","kill":{"task_id":{"value":%q}}`, host))
}

func (c *client) tellHead(route, body string) {
	c.tb.Helper()
	c.expect(http.StatusOK, http.MethodPost, c.HeadURL+"/HpcManager/api/"+route, body)
}

// bringOnline waits for count nodes, and approves them one by one.
func (c *client) bringOnline(count int) {
	c.tb.Helper()
	for _, e := range c.await("nodes to appear", func(s Snapshot) bool { return len(s.Entries) == count }).Entries {
		c.tellHead("nodes/assignTemplate", fmt.Sprintf(`{"nodeNames":[%q],"templateName":"Default ComputeNode Template"}`, e.Name))
		c.tellHead("nodes/bringOnline", fmt.Sprintf("[%q]", e.Name))
	}
}
