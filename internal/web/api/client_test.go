package api

import (
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/security/permission"
)

func write(t *testing.T, path, content string) string {
	t.Helper()
	file, err := permission.Create(path)
	if err == nil {
		_, err = file.WriteString(content)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func newClient(t *testing.T, target Target) *Client {
	t.Helper()
	client, err := NewClient(target)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// Nothing is contacted here.
func TestAddresses(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	if _, err := NewClient(Target{StateDir: dir}); !errors.Is(err, ErrUnreachable) {
		t.Errorf("a directory that was named, and has no address, gives %v", err)
	}
	for typed, want := range map[string]string{
		"": "http://127.0.0.1:8350", ":9000": "http://127.0.0.1:9000", "0.0.0.0:9000": "http://127.0.0.1:9000",
		"localhost": "http://localhost:8350", "[::1]:9000": "http://[::1]:9000", "  localhost:9000\r\n": "http://localhost:9000",
		"head01": "https://head01:8350", "http://head01:9000/": "http://head01:9000", "https://pools.example/hpc/": "https://pools.example/hpc",
	} {
		if got := newClient(t, Target{Address: typed, StateDir: config.DefaultStateDir}).URL(); got != want {
			t.Errorf("%q is %s, not %s", typed, got, want)
		}
	}
	for _, typed := range []string{"ftp://head01", "http://", "head01:port", "head01:70000", "https://me:hunter2@head01", "https://me:hunter2@head01:x"} {
		if _, err := NewClient(Target{Address: typed}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives %v", typed, err)
		}
	}

	if newClient(t, Target{Address: "LOCALHOST"}).http.Transport.(*http.Transport).Proxy != nil {
		t.Error("loopback may go through a proxy")
	}
}

func TestClientLogsInOverTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(NewServer(Options{Controller: newSimulated(t, 1), Token: fixedToken, Public: true}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	dir, address := t.TempDir(), server.Listener.Addr().String()
	ca := write(t, filepath.Join(dir, "ca.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	right, wrong := write(t, filepath.Join(dir, "right"), testToken), write(t, filepath.Join(dir, "wrong"), "wrong-"+testToken)

	if status, err := newClient(t, Target{Address: address, CAFile: ca, TokenFile: right}).Status(t.Context(), grow.Selection{All: true}); err != nil || len(status.Nodes) != 1 {
		t.Errorf("got %+v, %v", status, err)
	}
	for want, target := range map[string]Target{
		"refuses the token in": {Address: address, CAFile: ca, TokenFile: wrong},
		"give --token-file":    {Address: address, CAFile: ca, StateDir: dir},
		"with --ca":            {Address: server.URL, TokenFile: right},
		"give --addr https://": {Address: address, TokenFile: right},
	} {
		if _, err := newClient(t, target).Status(t.Context(), grow.Selection{All: true}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), testToken) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnotherProgramIsNotTakenForAController(t *testing.T) {
	tokenFile := write(t, filepath.Join(t.TempDir(), "token"), testToken)
	for name, answer := range map[string]http.HandlerFunc{
		"a page":              func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<h1>Hello</h1>") },
		"a login":             func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) },
		"a refusal like ours": func(w http.ResponseWriter, r *http.Request) { sendError(w, r, refuse(Unauthorized, "log in")) },
		"a redirect": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/moved", http.StatusTemporaryRedirect)
		},
		"other JSON": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, `{"message": "ok"}`)
		},
	} {
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if requests.Add(1) > 1 || r.Header.Get("Authorization") != "" {
				t.Errorf("%s got a second request, or the token", name)
			}
			answer(w, r)
		}))
		if _, err := newClient(t, Target{Address: server.URL, TokenFile: tokenFile}).Apply(t.Context(), ReloadRequest{}); !errors.Is(err, ErrUnreachable) {
			t.Errorf("%s gives %v", name, err)
		}
		server.Close()
	}
}

func TestTokenFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "token")
	made, err := EnsureToken(path)
	if kept, _ := EnsureToken(path); err != nil || kept != made {
		t.Fatalf("the token is not kept: %v", err)
	}
	if files, _ := os.ReadDir(filepath.Dir(path)); len(files) != 1 {
		t.Errorf("the folder has %v", files)
	}

	if token, err := ReadToken(write(t, path+"1", "\ufeff"+testToken+"\r\n")); token != testToken {
		t.Errorf("a file from Notepad gives %v", err)
	}
	for name, content := range map[string]string{"empty": "", "short": "hunter2", "words": "hunter2 hunter2 hunter2", "huge": strings.Repeat("hunter2", 1000)} {
		if _, err := EnsureToken(write(t, path+name, content)); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("a file that is %s gives %v", name, err)
		}
	}

	if runtime.GOOS != "windows" {
		if err := os.Chmod(path, 0o640); err != nil {
			t.Fatal(err)
		}
		if _, err := EnsureToken(path); err == nil || !strings.Contains(err.Error(), "chmod 600") {
			t.Errorf("a file that the group can read gives %v", err)
		}
	}
}
