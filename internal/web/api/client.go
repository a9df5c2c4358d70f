package api

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/config/credential"
	"github.com/hpcpool/hpcpool/internal/security/permission"
)

const (
	connectLimit = 5 * time.Second
	requestLimit = 30 * time.Second
	// longestReply has room for several hundred thousand nodes.
	longestReply = 256 << 20
)

// ErrUnreachable is wrapped by the error for an address at which no controller answers.
var ErrUnreachable = errors.New("no controller answers")

// Client talks to one controller. A refusal comes back as an [*Error].
type Client struct {
	base *url.URL
	// from says where the address came from.
	from      string
	tokenFile string
	http      *http.Client
}

// NewClient contacts nothing, and reads the token only once it is needed.
func NewClient(target Target) (*Client, error) {
	base, from, err := target.locate()
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		DialContext: (&net.Dialer{Timeout: connectLimit}).DialContext, TLSHandshakeTimeout: connectLimit,
		TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12}, DisableKeepAlives: true,
		// On loopback, to compress a reply takes longer than to send it.
		DisableCompression: isLoopback(base.Hostname()),
	}
	if !isLoopback(base.Hostname()) {
		transport.Proxy = http.ProxyFromEnvironment
	}
	if target.CAFile != "" {
		if transport.TLSClientConfig.RootCAs, err = credential.LoadAuthorities(target.CAFile); err != nil {
			return nil, fmt.Errorf("--ca: %w", err)
		}
	}
	return &Client{
		base: base, from: from, tokenFile: cmp.Or(target.TokenFile, filepath.Join(target.StateDir, "token")),
		http: &http.Client{
			Transport: transport, Timeout: requestLimit,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// URL is the controller's, without a slash at the end.
func (c *Client) URL() string { return c.base.String() }

// Status asks for the status, with the selected nodes.
func (c *Client) Status(ctx context.Context, nodes grow.Selection) (Status, error) {
	return call[Status](ctx, c, request{method: http.MethodGet, path: "/api/v1/status", query: queryFor(nodes)})
}

// Explain asks about a pool, node or host or, without a name, about everything.
func (c *Client) Explain(ctx context.Context, name string) (Explanation, error) {
	return call[Explanation](ctx, c, request{method: http.MethodGet, path: "/api/v1/explain", query: url.Values{"name": {name}}})
}

// ExplainJob asks why a job waits.
func (c *Client) ExplainJob(ctx context.Context, id string) (Explanation, error) {
	return call[Explanation](ctx, c, request{method: http.MethodGet, path: "/api/v1/explain", query: url.Values{"job": {id}}})
}

// Apply has the controller make a change.
func (c *Client) Apply(ctx context.Context, change Change) (Outcome, error) {
	content, err := json.Marshal(change)
	if err != nil {
		return Outcome{}, err
	}
	return call[Outcome](ctx, c, request{method: http.MethodPost, path: change.path(), content: content})
}

// answer tells a controller's reply from the JSON of another program on its port.
type answer interface{ complete() bool }

func (s Status) complete() bool      { return s.Role != "" && s.Pools != nil }
func (e Explanation) complete() bool { return len(e.Sections) > 0 }
func (o Outcome) complete() bool     { return o.Changed != nil }

type request struct {
	method, path  string
	query         url.Values
	content       []byte
	authorization string
}

// call first asks without a login. So a reader on loopback needs no token, and a
// controller that is not running is not mistaken for a token that is missing.
func call[Reply answer](ctx context.Context, c *Client, r request) (reply Reply, err error) {
	content, err := c.exchange(ctx, r)
	if refusal := unauthorized(err); refusal != nil {
		if r.authorization, err = c.sign(r, refusal.nonce); err != nil {
			return reply, err
		}
		if content, err = c.exchange(ctx, r); unauthorized(err) != nil {
			err = refuse(Unauthorized, "the controller at %s refuses the token in %s; give its own --state-dir or --token-file", c.URL(), c.tokenFile)
		}
	}
	if err == nil && (json.Unmarshal(content, &reply) != nil || !reply.complete()) {
		err = c.unreachable(errors.New("the reply is not hpcpool's"))
	}
	return reply, err
}

func unauthorized(err error) *Error {
	if refusal, refused := errors.AsType[*Error](err); refused && refusal.Code == Unauthorized {
		return refusal
	}
	return nil
}

func (c *Client) sign(r request, nonce string) (authorization string, err error) {
	if nonce == "" {
		return "", c.unreachable(errors.New("what answers wants the token itself, which is never sent; if it is an older hpcpool, restart it"))
	}
	token, err := readToken(c.tokenFile, permission.CheckAsOwner)
	if err != nil {
		return "", fmt.Errorf("%w\nThis needs the controller's token: run as its user with its --state-dir, or give --token-file", err)
	}
	return signatureScheme + " " + nonce + " " + signature(token, nonce, r.method, r.path, r.query, r.content), nil
}

func (c *Client) exchange(ctx context.Context, r request) ([]byte, error) {
	target := url.URL{Path: r.path, RawQuery: r.query.Encode()}
	outgoing, err := http.NewRequestWithContext(ctx, r.method, c.URL()+target.String(), bytes.NewReader(r.content))
	if err != nil {
		return nil, err
	}
	if r.content != nil {
		outgoing.Header.Set("Content-Type", "application/json")
	}
	if r.authorization != "" {
		outgoing.Header.Set("Authorization", r.authorization)
		outgoing.Header.Set(senderHeader, ownAccount())
	}
	response, err := c.http.Do(outgoing)
	if err != nil {
		return nil, c.failed(err)
	}
	defer response.Body.Close()
	content, err := io.ReadAll(io.LimitReader(response.Body, longestReply))
	if err != nil {
		return nil, c.failed(err)
	}

	isJSON := strings.HasPrefix(response.Header.Get("Content-Type"), "application/json")
	refusal := Error{nonce: response.Header.Get(nonceHeader)}
	switch {
	case isJSON && response.StatusCode == http.StatusOK:
		return content, nil
	case isJSON && json.Unmarshal(content, &refusal) == nil && refusal.Code != "" && refusal.Message != "":
		return nil, &refusal
	case bytes.Contains(content, []byte("HTTP request to an HTTPS server")):
		return nil, fmt.Errorf("%s wants TLS: give --addr https://%s", c.base.Host, c.base.Host)
	case response.Header.Get("Location") != "":
		return nil, c.unreachable(errors.New("the reply is a redirect, which is not followed"))
	}
	return nil, c.unreachable(fmt.Errorf("the reply, with status %d, is not hpcpool's", response.StatusCode))
}

func (c *Client) failed(err error) error {
	if wrapper, wrapped := errors.AsType[*url.Error](err); wrapped {
		err = wrapper.Err
	}
	_, distrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, context.Canceled):
		return err
	case distrusted:
		return fmt.Errorf("%s: %w; give its certificate or its issuer's with --ca, and a name on the certificate with --addr", c.URL(), err)
	case errors.Is(err, http.ErrSchemeMismatch):
		return fmt.Errorf("%s has no TLS: give it --listen-cert, or do without with --addr http://%s", c.base.Host, c.base.Host)
	}
	return c.unreachable(err)
}

func (c *Client) unreachable(cause error) error {
	return fmt.Errorf("%w at %s (address from %s): %w", ErrUnreachable, c.URL(), c.from, cause)
}
