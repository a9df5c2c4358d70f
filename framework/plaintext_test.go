package framework

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/hpcpool/hpcpool/internal/security/insecure"
)

func TestALoginInClearNeedsConsent(t *testing.T) {
	for _, c := range []struct {
		masters []string
		secret  string
		tls     *tls.Config
		needs   insecure.Use
	}{
		{[]string{"m1"}, "s", nil, insecure.Mesos},
		{[]string{"https://m1", "m2"}, "s", nil, insecure.Mesos},
		{[]string{"http://m1"}, "s", &tls.Config{}, insecure.Mesos},
		{[]string{"zk://localhost,z2/mesos"}, "s", nil, insecure.Mesos},
		{[]string{"zk://u:p@z1/mesos"}, "", &tls.Config{}, insecure.ZooKeeper},
		{[]string{"m1"}, "", nil, ""},
		{[]string{"localhost", "https://m2"}, "s", nil, ""},
		{[]string{"zk://z1/mesos"}, "s", &tls.Config{}, ""},
	} {
		config := Config{Masters: c.masters, Principal: "p", Secret: c.secret, TLS: c.tls}
		if c.needs != "" {
			_, err := New(config)
			wantError(t, err, "--allow-insecure "+string(c.needs))
			config.Insecure = insecure.Consent{c.needs}
		}
		if _, err := New(config); err != nil {
			t.Errorf("%v gives %v", c.masters, err)
		}
	}
}

func TestNoRedirectOrOfferTakesALoginOffLoopback(t *testing.T) {
	standby := httptest.NewServer(http.RedirectHandler("//leader.invalid:5050", http.StatusTemporaryRedirect))
	defer standby.Close()
	master := &url.URL{Scheme: "http", Host: standby.Listener.Addr().String()}
	onlyStandby := func(ctx context.Context, network, address string) (net.Conn, error) {
		if address != master.Host {
			return nil, errors.New("it was dialled")
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	for want, consent := range map[string]insecure.Consent{"--allow-insecure mesos": nil, "it was dialled": {insecure.Mesos}} {
		reader := NewSandboxReader(Config{Principal: "p", Secret: "s", Insecure: consent})
		reader.client.transport.DialContext = onlyStandby
		_, err := reader.Read(t.Context(), Sandbox{AgentURL: "http://agent.invalid:5051"}, "stdout", 0)
		wantError(t, err, want)

		_, _, err = reader.client.postToLeader(t.Context(), master, operatorPath, wireCall{}) //nolint:bodyclose // It fails.
		wantError(t, err, want)
	}
}
