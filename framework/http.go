package framework

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	json "github.com/go-json-experiment/json/v1"

	"github.com/hpcpool/hpcpool/internal/security/insecure"
	"github.com/hpcpool/hpcpool/internal/security/trust"
)

const (
	streamIDHeader = "Mesos-Stream-Id"

	dialTimeout     = 5 * time.Second
	idleConnTimeout = 30 * time.Second
	maxRedirects    = 5
	maxQuotedReply  = 512 // bytes of a master's text that an error repeats
)

// client makes requests of masters and agents.
type client struct {
	transport         *http.Transport
	principal, secret string
	consent           insecure.Consent
}

func newClient(config Config) *client {
	// With HTTP/1 the stream has a connection to itself, and the master sees it close.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &client{principal: config.Principal, secret: config.Secret, consent: config.Insecure, transport: &http.Transport{
		Proxy:               proxyOffLoopback,
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSClientConfig:     cmp.Or(config.TLS.Clone(), trust.Terms{}.Config()),
		TLSHandshakeTimeout: dialTimeout,
		Protocols:           &protocols,
		DisableCompression:  true,
		MaxIdleConnsPerHost: 2 * laneWidth,
		IdleConnTimeout:     idleConnTimeout,
	}}
}

// proxyOffLoopback keeps on this machine all that was let through for staying there.
func proxyOffLoopback(request *http.Request) (*url.URL, error) {
	if insecure.IsLoopback(request.URL.Hostname()) {
		return nil, nil
	}
	return http.ProxyFromEnvironment(request)
}

// post sends one call. Any reply but a success is returned as a *refusal.
func (c *client) post(ctx context.Context, target *url.URL, streamID string, call wireCall) (*http.Response, error) {
	body, err := json.Marshal(call)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json") // The master refuses a charset.
	request.Header.Set("Accept", "application/json")
	if streamID != "" {
		request.Header.Set(streamIDHeader, streamID)
	}
	response, err := c.send(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK || response.StatusCode == http.StatusAccepted {
		return response, nil
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(response.Body, maxQuotedReply)) // The status is enough to go on.
	refused := &refusal{status: response.StatusCode, text: printable(string(text)), location: response.Header.Get("Location")}
	if refused.status == http.StatusUnauthorized && c.secret != strings.TrimSpace(c.secret) {
		return nil, fmt.Errorf("%w; the secret starts or ends with a space, so try it without", refused)
	}
	return nil, refused
}

// send adds the login, and follows no redirect. It checks each address, since
// redirects, ZooKeeper and offers name ones that the settings do not.
func (c *client) send(request *http.Request) (*http.Response, error) {
	if c.secret != "" && request.URL.Scheme != "https" {
		if err := c.consent.CheckPlainText(insecure.Mesos, request.URL.Hostname()); err != nil {
			return nil, err
		}
	}
	if c.principal != "" {
		request.SetBasicAuth(c.principal, c.secret)
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, explainTransport(request.Context(), err)
	}
	return response, nil
}

// postToLeader follows redirects, and also returns the URL that answered or failed.
func (c *client) postToLeader(ctx context.Context, master *url.URL, apiPath string, call wireCall) (*http.Response, *url.URL, error) {
	target := endpoint(master, apiPath)
	for range maxRedirects + 1 {
		response, err := c.post(ctx, target, "", call)
		refused, ok := errors.AsType[*refusal](err)
		if !ok || !refused.redirects() {
			return response, target, err
		}
		next, err := redirectTarget(target, refused.location)
		if err != nil {
			return nil, target, err
		}
		if target = next; strings.Trim(next.Path, "/") == "" { // It names only the leader.
			target.Path = apiPath
		}
	}
	return nil, target, fmt.Errorf("no leader after %d redirects: the masters disagree on who leads, or a proxy sends the redirect back to a standby", maxRedirects)
}

// redirectTarget resolves a Location, which masters send without a scheme.
func redirectTarget(from *url.URL, location string) (*url.URL, error) {
	to, err := from.Parse(location)
	switch {
	case err != nil || location == "" || to.Host == "" || to.User != nil || (to.Scheme != "http" && to.Scheme != "https"):
		return nil, errors.New("it redirects to something that is not a master's address")
	case from.Scheme == "https" && to.Scheme == "http":
		return nil, fmt.Errorf("it redirects from https to http://%s, which would expose the login: give every master TLS", printable(to.Host))
	}
	return to, nil
}

// masterError names the master that an error is about.
func masterError(master *url.URL, err error) error {
	return fmt.Errorf("master %s://%s: %w", master.Scheme, printable(master.Host), err)
}

func explainTransport(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if misnamed, ok := errors.AsType[x509.HostnameError](err); ok {
		return fmt.Errorf("its certificate is not trusted (%w): use a name that is among its subject alternative names, or, if the server's own certificate has the fingerprint %s, give that as --mesos-pin",
			err, trust.Fingerprint(misnamed.Certificate))
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("its certificate is not trusted (%w): give the CA that signed it as --mesos-ca, or its fingerprint as --mesos-pin", err)
	}
	if errors.Is(err, trust.ErrUntrusted) {
		return err
	}
	// Before TLS 1.3, a server that misses a certificate says only that the handshake failed.
	if trust.IsAlert(err, "certificate") || trust.IsAlert(err, "handshake failure") {
		return fmt.Errorf("it refuses the handshake (%w): if it sets LIBPROCESS_SSL_REQUIRE_CLIENT_CERT, give a certificate that it trusts as --mesos-client-cert; otherwise check its LIBPROCESS_SSL_CIPHERS", err)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return fmt.Errorf("it does not speak TLS (%w): use http://, or turn TLS on there", err)
	}
	return fmt.Errorf("no answer: %w", err)
}

// refusal is a reply other than a success.
type refusal struct {
	status   int
	text     string
	location string
}

func (r *refusal) Error() string {
	reply := fmt.Sprintf("HTTP %d", r.status)
	if r.text != "" {
		reply += ": " + r.text
	}
	switch {
	case r.status == http.StatusUnauthorized:
		return "login refused (HTTP 401): give a principal and secret that are in the master's credentials"
	case r.status == http.StatusNotFound:
		return "no Mesos API at this address (HTTP 404): check the port and the path"
	case r.status == http.StatusServiceUnavailable:
		return "no leader is ready (" + reply + ")"
	case r.redirects():
		return "it is no longer the leader (" + reply + ")"
	}
	return "refused (" + reply + ")"
}

func (r *refusal) redirects() bool {
	return r.status == http.StatusTemporaryRedirect || r.status == http.StatusPermanentRedirect
}

// disowns reports whether the master said that the subscription is not ours any more.
func disowns(err error) bool {
	refused, ok := errors.AsType[*refusal](err)
	if !ok {
		return false
	}
	return refused.status == http.StatusForbidden || refused.status == http.StatusBadRequest &&
		(strings.Contains(refused.text, "stream ID") || strings.Contains(refused.text, streamIDHeader) ||
			strings.Contains(refused.text, "Framework cannot be found"))
}

// leavesDoubt is false only if the master turned down this one call and nothing else changed.
func leavesDoubt(err error) bool {
	refused, ok := errors.AsType[*refusal](err)
	return !ok || refused.status != http.StatusBadRequest || disowns(err)
}

// printable makes outside text short, and safe on one line of a terminal.
func printable(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text[:min(len(text), maxQuotedReply)])
	return strings.Join(strings.Fields(text), " ")
}
