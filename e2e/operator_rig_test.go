package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

// desk is where an operator sits: a site whose controller listens on a free port.
type desk struct {
	*site
	controller *testbin.Process
	url        string
}

func (s *site) openDesk(flags ...string) *desk {
	s.t.Helper()
	d := &desk{site: s, controller: s.run(append([]string{"--listen", "127.0.0.1:0"}, flags...)...)}
	d.controller.WaitLine(because("subscribed"))
	d.url = d.readState("address")
	return d
}

func (s *site) readState(name string) string {
	s.t.Helper()
	text, err := os.ReadFile(filepath.Join(s.stateDir, name))
	s.must(err)
	return strings.TrimSpace(string(text))
}

// command runs the words of a line against the controller's state directory.
func (d *desk) command(line string) *testbin.Process {
	d.t.Helper()
	return testbin.Start(d.t, append(strings.Fields(line), "--state-dir", d.stateDir)...)
}

func (d *desk) says(line string, code int, phrases ...string) {
	d.t.Helper()
	wantEnd(d.t, d.command(line), code, phrases...)
}

// comesToSay repeats a question at each summary, since an answer may be half a second old.
// Runs of spaces count as one.
func (d *desk) comesToSay(line string, phrases ...string) {
	d.t.Helper()
	for deadline := time.Now().Add(testbin.Patience); ; outlast(d.controller, 0) {
		p := d.command(line)
		code, words := p.Wait(), strings.Join(strings.Fields(p.Stdout()), " ")
		lacking := slices.IndexFunc(phrases, func(phrase string) bool { return !strings.Contains(words, phrase) })
		if lacking < 0 {
			wantSame(d.t, "exit code of "+line, code, 0)
			return
		}
		if time.Now().After(deadline) {
			d.t.Fatalf("%q never said %q", line, phrases[lacking])
		}
	}
}

func answerOf[Reply any](d *desk, line string, code int) (reply Reply) {
	d.t.Helper()
	p := d.command(line + " --json")
	wantEnd(d.t, p, code)
	d.must(json.Unmarshal([]byte(p.Stdout()), &reply))
	return reply
}

// request takes "METHOD /path [body]", and headers as names and values in turn.
func (d *desk) request(line string, headers ...string) (status int, body string) {
	d.t.Helper()
	parts := append(strings.SplitN(line, " ", 3), "")
	r, err := http.NewRequestWithContext(d.t.Context(), parts[0], d.url+parts[1], strings.NewReader(parts[2]))
	d.must(err)
	for pair := range slices.Chunk(headers, 2) {
		if r.Header.Set(pair[0], pair[1]); pair[0] == "Host" {
			r.Host = pair[1]
		}
	}
	r.Close = true
	reply, err := http.DefaultClient.Do(r)
	d.must(err)
	defer reply.Body.Close()
	content, err := io.ReadAll(reply.Body)
	d.must(err)
	return reply.StatusCode, string(content)
}

func (d *desk) wantReply(line string, status int, phrase string, headers ...string) {
	d.t.Helper()
	if got, body := d.request(line, headers...); got != status || !strings.Contains(body, phrase) {
		d.t.Errorf("%.60s gives %d %.300s, not %d with %q", line, got, body, status, phrase)
	}
}
