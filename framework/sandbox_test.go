package framework

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func sandboxAt(server *httptest.Server) Sandbox {
	return Sandbox{AgentURL: "http://" + server.Listener.Addr().String(), Host: "cn01.invalid", FrameworkID: "f", TaskID: "t"}
}

func TestSandboxReadKeepsEveryByte(t *testing.T) {
	agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, secret, _ := r.BasicAuth()
		wantEqual(t, []string{r.URL.Path, r.FormValue("path"), r.FormValue("offset"), name, secret},
			[]string{"/files/read", "/frameworks/f/executors/t/runs/latest/a&b", "7", "p", "s"})
		fmt.Fprint(w, `{"data":"\u0000\u001B\"\\\/\b\f\n\r\t`+"\xff\xe2\x82"+`","offset":7}`)
	}))
	defer agent.Close()
	data, err := NewSandboxReader(Config{Principal: "p", Secret: "s"}).Read(t.Context(), sandboxAt(agent), "a&b", 7)
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, string(data), "\x00\x1b\"\\/\b\f\n\r\t\xff\xe2\x82")
}

func TestReadEndAsksForTheSizeAndIsBoundedWhateverComes(t *testing.T) {
	var asked []string
	agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked = append(asked, r.FormValue("offset")+" "+r.FormValue("length"))
		fmt.Fprint(w, `{"data":"more than was asked for","offset":5000000000}`)
	}))
	defer agent.Close()
	data, err := NewSandboxReader(Config{}).ReadEnd(t.Context(), sandboxAt(agent), "stderr", 9)
	wantEqual(t, err, nil)
	wantEqual(t, string(data), "asked for")
	wantEqual(t, asked, []string{"-1 0", "4999999991 9"})
}

func TestTheSchedulersReaderHasItsTLSButNeverItsLogin(t *testing.T) {
	for scheme, start := range map[string]func(http.Handler) *httptest.Server{"http": httptest.NewServer, "https": httptest.NewTLSServer} {
		agent := start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintf(w, `{"data":"login: %s"}`, r.Header.Get("Authorization"))
		}))
		roots := x509.NewCertPool()
		if agent.TLS != nil {
			roots.AddCert(agent.Certificate())
		}
		scheduler, err := New(Config{Masters: []string{scheme + "://localhost"}, Principal: "p", Secret: "s", TLS: &tls.Config{RootCAs: roots}})
		wantEqual(t, err, nil)
		data, err := scheduler.SandboxReader().Read(t.Context(), sandboxAt(agent), "stdout", 0)
		agent.Close()
		if err != nil || string(data) != "login: " {
			t.Errorf("by %s: got %q, %v", scheme, data, err)
		}
	}
}

func TestSandboxReadFailures(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer elsewhere.Close()
	for _, test := range []struct {
		status     int
		body, want string
		is         error
	}{
		{http.StatusNotFound, "", "does not exist", fs.ErrNotExist},
		{http.StatusUnauthorized, "", "HTTP 401", fs.ErrPermission},
		{http.StatusTemporaryRedirect, "", "HTTP 307", nil},
		{http.StatusOK, `{"data":1}`, "not that of a Mesos agent", nil},
		{http.StatusOK, `{"data":"\u00"}`, "not that of a Mesos agent", nil},
		{http.StatusOK, `{"data":"` + strings.Repeat("a", maxSandboxReply) + `"}`, "not that of a Mesos agent", nil},
	} {
		agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", elsewhere.URL)
			w.WriteHeader(test.status)
			fmt.Fprint(w, test.body)
		}))
		_, err := NewSandboxReader(Config{Principal: "p", Secret: "s"}).Read(t.Context(), sandboxAt(agent), "stdout", 0)
		agent.Close()
		wantError(t, err, test.want)
		if test.is != nil && !errors.Is(err, test.is) {
			t.Errorf("%v is not %v", err, test.is)
		}
	}
}

func TestSandboxReadOverTLS(t *testing.T) {
	// Its certificate is for example.com and for its address.
	agent := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"data":%q}`, r.TLS.ServerName)
	}))
	agent.Config.ErrorLog = log.New(io.Discard, "", 0)
	agent.StartTLS()
	defer agent.Close()
	roots := x509.NewCertPool()
	roots.AddCert(agent.Certificate())

	sandbox := sandboxAt(agent)
	for host, verifiedAs := range map[string]string{"example.com": "example.com", "cn01.invalid": ""} {
		sandbox.Host = host
		data, err := NewSandboxReader(Config{TLS: &tls.Config{RootCAs: roots}}).Read(t.Context(), sandbox, "stdout", 0)
		if err != nil || string(data) != verifiedAs {
			t.Errorf("%s: got %q, %v", host, data, err)
		}
	}
	_, err := NewSandboxReader(Config{TLS: &tls.Config{RootCAs: x509.NewCertPool()}, Principal: "p", Secret: "s"}).Read(t.Context(), sandbox, "stdout", 0)
	wantError(t, err, "not trusted")
}
