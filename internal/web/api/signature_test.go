package api

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAStrangerOnThePortLearnsNothingThatSteers(t *testing.T) {
	// It answers exactly as a controller does, but has another token.
	stranger := NewServer(Options{Token: func() string { return "another-" + testToken }, Public: true})
	logins := make(chan string, 2)
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if seen, err := httputil.DumpRequest(r, true); err != nil || strings.Contains(string(seen), testToken) {
			t.Errorf("it sees %s, %v", seen, err)
		}
		logins <- r.Header.Get("Authorization")
		stranger.ServeHTTP(w, r)
	}))
	defer listener.Close()
	client := newClient(t, Target{Address: listener.URL, TokenFile: write(t, filepath.Join(t.TempDir(), "token"), testToken)})
	if _, err := client.Apply(t.Context(), ReloadRequest{}); unauthorized(err) == nil {
		t.Fatalf("the command gives %v", err)
	}

	controller := NewServer(Options{Controller: newSimulated(t, 1), Token: fixedToken})
	for range 2 {
		if got := send(controller, "POST /api/v1/reload {}", "Authorization", <-logins); got.Code != http.StatusUnauthorized {
			t.Errorf("what it saw gives %d at the controller", got.Code)
		}
	}
}

func TestASignatureIsGoodForOneRequestOnceAndBriefly(t *testing.T) {
	pools := newSimulated(t, 1)
	synctest.Test(t, func(t *testing.T) {
		const signed = `POST /api/v1/pause {"pool":"Render"}`
		refused := 0
		server := NewServer(Options{Controller: pools, Token: fixedToken, Refused: func(string) { refused++ }})
		sign := func() string {
			nonce := send(server, signed).Header().Get(nonceHeader)
			return signatureScheme + " " + nonce + " " + signature(testToken, nonce, "POST", "/api/v1/pause", nil, []byte(`{"pool":"Render"}`))
		}
		want := func(status int, request, login string) {
			t.Helper()
			if got := send(server, request, "Authorization", login); got.Code != status {
				t.Errorf("%s gives %d %s, want %d", request, got.Code, got.Body, status)
			}
		}
		login, late := sign(), sign()
		want(http.StatusUnauthorized, `POST /api/v1/pause {}`, login)
		want(http.StatusUnauthorized, `POST /api/v1/resume {"pool":"Render"}`, login)
		want(http.StatusOK, signed, login)
		want(http.StatusUnauthorized, signed, login)
		time.Sleep(nonceLifetime + time.Second)
		want(http.StatusUnauthorized, signed, late)
		if refused != 4 {
			t.Errorf("%d wrong logins were reported", refused)
		}
	})
}
