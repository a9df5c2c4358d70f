package framework

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"unicode/utf8"
)

const (
	sandboxChunk = 64 << 10
	// maxSandboxReply allows for every byte of a chunk being escaped.
	maxSandboxReply = 8 * sandboxChunk
)

// Sandbox names a task's working folder. It outlasts the task, until its agent
// needs the space.
type Sandbox struct {
	AgentURL, Host      string // as in the task's [Offer]
	FrameworkID, TaskID string
}

// SandboxReader reads files through the agents' files API, which needs Mesos 1.5
// or later. It may be used from any goroutine.
type SandboxReader struct {
	client *client
	useTLS bool
}

// agentNameKey carries an agent's host name to the dialer.
type agentNameKey struct{}

// NewSandboxReader contacts nothing, and uses only the login, TLS and Insecure. A master
// names every agent's scheme as http, so TLS decides: if it is set, agents are reached
// by https and must have a certificate that is pinned, or is for their host name or address.
//
// The login may be empty. It goes straight to a sandbox's AgentURL, through no
// proxy and to no redirect.
func NewSandboxReader(agents Config) *SandboxReader {
	c, tlsConfig := newClient(agents), agents.TLS
	c.transport.Proxy = nil
	c.transport.DialTLSContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: dialTimeout}, Config: tlsConfig.Clone()}
		if dialer.Config != nil {
			dialer.Config.ServerName, _ = ctx.Value(agentNameKey{}).(string)
		}
		conn, err := dialer.DialContext(ctx, network, address)
		if _, wrongName := errors.AsType[x509.HostnameError](err); wrongName {
			dialer.Config = tlsConfig
			return dialer.DialContext(ctx, network, address)
		}
		return conn, err
	}
	return &SandboxReader{client: c, useTLS: tlsConfig != nil}
}

// Read returns the next bytes of a file, such as "stdout", from an offset. At
// the file's end it returns none. If there is no such file, or no sandbox yet,
// the error is an [fs.ErrNotExist]. A refused login is an [fs.ErrPermission].
func (r *SandboxReader) Read(ctx context.Context, sandbox Sandbox, name string, offset int64) ([]byte, error) {
	agent, err := url.Parse(sandbox.AgentURL)
	if err != nil || agent.Host == "" {
		return nil, errors.New("the master gave no address for the agent")
	}
	if r.useTLS {
		agent.Scheme = "https"
	}
	target := url.URL{Scheme: agent.Scheme, Host: agent.Host, Path: "/files/read", RawQuery: url.Values{
		"path":   {"/frameworks/" + sandbox.FrameworkID + "/executors/" + sandbox.TaskID + "/runs/latest/" + name},
		"offset": {strconv.FormatInt(offset, 10)},
		"length": {strconv.Itoa(sandboxChunk)},
	}.Encode()}
	ctx, cancel := context.WithTimeoutCause(context.WithValue(ctx, agentNameKey{}, sandbox.Host), callTimeout, errCallTimeout)
	defer cancel()
	data, err := r.get(ctx, target.String())
	if err != nil {
		return nil, fmt.Errorf("agent %s://%s: %w", agent.Scheme, printable(agent.Host), err)
	}
	return data, nil
}

func (r *SandboxReader) get(ctx context.Context, target string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return nil, err
	}
	response, err := r.client.send(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxSandboxReply))
	switch status := response.StatusCode; {
	case status == http.StatusNotFound:
		return nil, fs.ErrNotExist
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return nil, fmt.Errorf("%w (HTTP %d)", fs.ErrPermission, status)
	case status != http.StatusOK:
		return nil, fmt.Errorf("refused (HTTP %d: %s)", status, printable(string(body)))
	case err != nil:
		return nil, explainTransport(ctx, err)
	}
	var reply struct {
		Data json.RawMessage `json:"data"`
	}
	if json.Unmarshal(body, &reply) != nil || len(reply.Data) == 0 || reply.Data[0] != '"' {
		return nil, errors.New("the reply is not that of a Mesos agent")
	}
	return unquoteBytes(reply.Data), nil
}

// unquoteBytes reads a well-formed JSON string. Agents put a file's bytes into it
// whether or not they are UTF-8, and package json would replace those that are not.
func unquoteBytes(quoted []byte) []byte {
	text := quoted[1 : len(quoted)-1]
	data := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] != '\\' {
			data = append(data, text[i])
			continue
		}
		i++
		if text[i] != 'u' {
			data = append(data, escapes[text[i]])
			continue
		}
		code, _ := strconv.ParseUint(string(text[i+1:i+5]), 16, 16)
		data = utf8.AppendRune(data, rune(code)) // Agents escape only ASCII.
		i += 4
	}
	return data
}

var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}
