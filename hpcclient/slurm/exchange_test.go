package slurm

import (
	"encoding/binary"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
)

func TestABadReplyIsAnErrorAndNeverAnEmptyList(t *testing.T) {
	for _, c := range []struct{ reply, want string }{
		{recorded(t, "error-expired-token-jobs.http"), "when it rejects the token"},
		{recorded(t, "error-expired-token-nodes.http"), "when slurmctld is down"},
		{recorded(t, "error-no-token.http"), "HTTP 401 `Authentication failure`"},
		{`{"LIST":[],"errors":[{"error":"Unable to contact slurm controller","error_number":1800}]}`, "Unable to contact"},
		{recordedIn(t, 42, "error-expired-token-jobs.http"), "check the token"},
		{recordedIn(t, 42, "error-slurmctld-down.http"), "HTTP 502 `Failure to query nodes: Unable to contact"},
		{`{"errors":[]}`, "it has no"},
		{`{"LIST":null}`, "not a list"},
		{`{"LIST":[{}]}`, "record 1 has no"},
		{`{"LIST":[{"job_id":"one","name":1}]}`, "wrong type"},
		{`{"LIST":[{"job_id":1,"name":"n1","job_st`, "ends too soon"},
		{`{"LIST":[`, "unexpected reply"},
		{"", "ends too soon"},
		{"<html>Sign in</html>", "check that the URL is slurmrestd's"},
		{status(304, ""), "check for a cache"},
		{"HTTP/1.1 302 Found\r\nLocation: /login\r\n\r\n", "redirects are not followed"},
		{status(502, "\x1b[2J X-SLURM-USER-TOKEN: "+rootToken), "HTTP 502 `[2J X-SLURM-USER-TOKEN: (token)`"},
	} {
		t.Run(c.want, func(t *testing.T) {
			r := newRig(t, 38)
			r.answer("jobs", strings.ReplaceAll(c.reply, "LIST", "jobs"))
			r.answer("nodes", strings.ReplaceAll(c.reply, "LIST", "nodes"))
			demand, err := r.Demand(t.Context())
			wantError(t, err, c.want)
			nodes, err := r.Nodes(t.Context(), []string{"n1"})
			wantError(t, err, c.want)
			if demand != nil || nodes != nil {
				t.Errorf("with the errors came %v and %v", demand, nodes)
			}
		})
	}
}

func TestAJobsNameMayBeAnyBytes(t *testing.T) {
	wantEqual(t, demandFor(t, job(1, "\"name\":\"caf\xe9\\ud800\"")).Jobs, shapes{oneCore(1)})
}

func TestAnExpiredTokenIsNamedAndItsSuccessorIsUsedAtOnce(t *testing.T) {
	r := withQueue(t)
	expiry := r.now().Add(-time.Second).UTC()
	r.writeToken(tokenOf(fmt.Sprintf(`{"sun":"root","exp":%d}`, expiry.Unix())))
	r.answer("jobs", recorded(t, "error-expired-token-jobs.http"))
	_, err := r.Demand(t.Context())
	wantError(t, err, r.config.TokenFile+" expired at "+expiry.Format(time.RFC3339), "scontrol token")

	next := tokenOf(`{"username":"slurm"}`)
	r.writeToken(next)
	r.answer("jobs", list("jobs"))
	wantEqual(t, len(r.demand()), 0)
	wantEqual(t, r.header.Get("X-SLURM-USER-NAME")+" "+r.header.Get("X-SLURM-USER-TOKEN"), "slurm "+next)
}

func TestATokenIsReadAsPeopleSaveIt(t *testing.T) {
	wide, err := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\uFEFF"+rootToken+"\r\n")))
	must(t, err)
	r := newRig(t, 38)
	for _, text := range []string{
		"SLURM_JWT=" + rootToken + "\n", "export SLURM_JWT='" + rootToken + "'", "\uFEFF\r\n " + rootToken + " \r\n\r\n", string(wide),
	} {
		r.writeToken(text)
		r.demand()
		wantEqual(t, r.header.Get("X-SLURM-USER-TOKEN"), rootToken)
	}
}

func TestAFileWithoutOneTokenIsNamedAndNothingIsSent(t *testing.T) {
	r := newRig(t, 38)
	for text, want := range map[string]string{
		"":                                "does not hold one JSON Web Token",
		rootToken + "\n" + rootToken:      "does not hold one JSON Web Token",
		rootToken[:30]:                    "does not hold one JSON Web Token",
		tokenOf(`{"exp":1}`):              "does not name its user",
		strings.Repeat("x", tokenLimit+1): "larger than the limit of 64KB",
	} {
		r.writeToken(text)
		_, err := r.Demand(t.Context())
		if wantError(t, err, r.config.TokenFile, want); strings.Contains(fmt.Sprint(err), "eyJ") {
			t.Errorf("the error shows the token: %v", err)
		}
	}
	must(t, os.Remove(r.config.TokenFile))
	_, err := r.Demand(t.Context())
	wantError(t, err, "cannot read the token")
	wantEqual(t, r.asked(""), nil)
}

func TestURLs(t *testing.T) {
	for text, want := range map[string]string{
		"unix:///run/rest/socket":                     "unix:///run/rest/socket",
		"unix:/run/rest/socket":                       "unix:///run/rest/socket",
		"http://localhost:6820/":                      "http://localhost:6820",
		"https://head.example/api/slurm/v0.0.40/ping": "https://head.example/api",
	} {
		got, err := ParseAddress(text, nil)
		must(t, err)
		wantEqual(t, got.String(), want)
	}
	for text, want := range map[string]string{
		"http://head.example:6820":   "in clear",
		"head.example:6820":          "is not slurmrestd's URL",
		"unix://run/slurmrestd":      "is not slurmrestd's URL",
		"https://me:pw@head.example": "holds a login",
	} {
		_, err := ParseAddress(text, nil)
		wantError(t, err, want)
	}
}
