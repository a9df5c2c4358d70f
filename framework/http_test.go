package framework

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/hpcpool/hpcpool/internal/security/insecure"
)

func TestRedirectsAreFollowed(t *testing.T) {
	for location, path := range map[string]string{
		"//m2:5050/master/api/v1/scheduler": "/master/api/v1/scheduler",
		"http://m2:5050/api/v1/scheduler":   "/api/v1/scheduler",
		"//m2:5050":                         "/api/v1/scheduler",
	} {
		t.Run(location, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				standby, leader := &scriptedMaster{script: always(callSubscribe, redirect(location))}, &scriptedMaster{}
				config := Config{Masters: []string{"m1/prefix"}, Principal: "me", Secret: "hunter2", Insecure: insecure.Consent{insecure.Mesos}}
				r := inMemory(t, config, cluster{"m1:5050": standby, "m2:5050": leader}).start()
				wantEqual(t, expect[Subscribed](r).Master, "m2:5050")
				r.Revive(nil)
				r.expectCalm()

				wantEqual(t, standby.seen("")[0].request.URL.Path, "/prefix/api/v1/scheduler")
				wantHistory(t, leader, "SUBSCRIBE REVIVE")
				for _, call := range leader.seen("") {
					_, secret, _ := call.request.BasicAuth()
					wantEqual(t, []string{call.request.URL.Path, secret}, []string{path, "hunter2"})
				}
			})
		})
	}
}

func TestBadRedirectsAreCutOff(t *testing.T) {
	for location, want := range map[string]string{
		"//m1:5050/master/api/v1/scheduler": "no leader after 5 redirects",
		"":                                  "not a master's address",
		"ftp://m1:5050":                     "not a master's address",
		"//me:hunter2@m1:5050":              "not a master's address",
		"//dead:5050":                       "master http://dead:5050: no answer",
	} {
		t.Run(location, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, _ := oneMaster(t, Config{}, always(callSubscribe, redirect(location)))
				r.start().expectDisconnected(want)
			})
		})
	}
}

func TestMastersAreTriedInTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m3 := &scriptedMaster{}
		electing := &scriptedMaster{script: once(callSubscribe, reply(http.StatusServiceUnavailable, "No leader elected"))}
		r := inMemory(t, Config{Masters: []string{"m1", "m2", "m3"}}, cluster{"m2:5050": electing, "m3:5050": m3}).start()
		r.expectDisconnected("m1:5050: no answer")
		r.expectDisconnected("m2:5050: no leader")
		wantEqual(t, expect[Subscribed](r).Master, "m3:5050")
		m3.closeStream()
		r.expectDisconnected("m3:5050: it closed")
		r.expectDisconnected("m1:5050: no answer")
		wantEqual(t, expect[Subscribed](r), Subscribed{FrameworkID: "fw-1", Master: "m2:5050"})
	})
}

func servePlain(t *testing.T, master *scriptedMaster) (address string) {
	t.Helper()
	server := httptest.NewServer(master)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func serveTLS(t *testing.T, master *scriptedMaster) (address string, trust *tls.Config) {
	t.Helper()
	server := httptest.NewUnstartedServer(master)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	trust = &tls.Config{RootCAs: x509.NewCertPool()}
	trust.RootCAs.AddCert(server.Certificate())
	return server.Listener.Addr().String(), trust
}

func TestLoginOverTLSReachesEveryCall(t *testing.T) {
	leader := &scriptedMaster{script: func(w http.ResponseWriter, call received) bool {
		principal, secret, _ := call.request.BasicAuth()
		return (principal != "me" || secret != "hunter2") && always(call.Type, reply(http.StatusUnauthorized, ""))(w, call)
	}}
	address, trust := serveTLS(t, leader)
	standby, _ := serveTLS(t, &scriptedMaster{script: func(w http.ResponseWriter, call received) bool {
		redirect("//"+address+"/master"+call.request.URL.Path)(w, call)
		return true
	}})

	r := newRig(t, Config{Masters: []string{standby}, TLS: trust, Principal: "me", Secret: "hunter2"}).start()
	expect[Subscribed](r)
	_, err := r.Agents(t.Context())
	wantEqual(t, err, nil)
	wantEqual(t, r.Teardown(t.Context()), nil)
	wantHistory(t, leader, "SUBSCRIBE GET_AGENTS TEARDOWN")

	r = newRig(t, Config{Masters: []string{standby}, TLS: trust, Principal: "me", Secret: "hunter3"}).start()
	if err := expect[Disconnected](r).Err; !strings.Contains(err.Error(), "login refused") || strings.Contains(err.Error(), "hunter3") {
		t.Errorf("a wrong secret gave %q", err)
	}

	r = newRig(t, Config{Masters: []string{standby}, TLS: trust, Principal: "me", Secret: "hunter2 "}).start()
	wantError(t, expect[Disconnected](r).Err, "the secret starts or ends with a space")
}

func TestTLSFaultsAreExplained(t *testing.T) {
	plain := &scriptedMaster{}
	plainAddress := servePlain(t, plain)
	address, trust := serveTLS(t, &scriptedMaster{script: always(callSubscribe, redirect("http://"+plainAddress))})
	for want, config := range map[string]Config{
		"from https to http":         {Masters: []string{address}, TLS: trust},
		"certificate is not trusted": {Masters: []string{address}, TLS: &tls.Config{RootCAs: x509.NewCertPool()}},
		"does not speak TLS":         {Masters: []string{plainAddress}, TLS: trust},
	} {
		newRig(t, config).start().expectDisconnected(want)
	}
	wantHistory(t, plain, "")
}
