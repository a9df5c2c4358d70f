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

// Path is the sandbox's name in the files API. On the agent's disk it follows WORK_DIR/slaves/AGENT_ID.
func (s Sandbox) Path() string {
	return "/frameworks/" + s.FrameworkID + "/executors/" + s.TaskID + "/runs/latest"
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

// SandboxReader reaches agents as the masters are reached, but with no login: anyone
// who is root on a machine that can be borrowed could take that from its agent.
func (s *Scheduler) SandboxReader() *SandboxReader {
	var agents Config
	if s.masters.useTLS() {
		agents.TLS = s.client.Load().transport.TLSClientConfig
	}
	return NewSandboxReader(agents)
}

// Close drops the connections that are kept for later reads.
func (r *SandboxReader) Close() { r.client.transport.CloseIdleConnections() }

// Read returns the next bytes of a file, such as "stdout", from an offset. At
// the file's end it returns none. If there is no such file, or no sandbox yet,
// the error is an [fs.ErrNotExist]. A refused login is an [fs.ErrPermission].
func (r *SandboxReader) Read(ctx context.Context, sandbox Sandbox, name string, offset int64) ([]byte, error) {
	piece, err := r.read(ctx, sandbox, name, offset, sandboxChunk)
	return piece.data, err
}

// ReadEnd returns a file's last bytes, up to a limit of at most 64 KiB. Its errors are those of Read.
func (r *SandboxReader) ReadEnd(ctx context.Context, sandbox Sandbox, name string, limit int) ([]byte, error) {
	const askForSize = -1
	end, err := r.read(ctx, sandbox, name, askForSize, 0)
	if err != nil || end.offset <= 0 {
		return nil, err
	}
	piece, err := r.read(ctx, sandbox, name, max(0, end.offset-int64(limit)), limit)
	return piece.data[max(0, len(piece.data)-limit):], err
}

type filePiece struct {
	data   []byte
	offset int64
}

func (r *SandboxReader) read(ctx context.Context, sandbox Sandbox, name string, offset int64, length int) (filePiece, error) {
	agent, err := url.Parse(sandbox.AgentURL)
	if err != nil || agent.Host == "" {
		return filePiece{}, errors.New("the master gave no address for the agent")
	}
	if r.useTLS {
		agent.Scheme = "https"
	}
	target := url.URL{Scheme: agent.Scheme, Host: agent.Host, Path: "/files/read", RawQuery: url.Values{
		"path":   {sandbox.Path() + "/" + name},
		"offset": {strconv.FormatInt(offset, 10)},
		"length": {strconv.Itoa(length)},
	}.Encode()}
	ctx, cancel := context.WithTimeoutCause(context.WithValue(ctx, agentNameKey{}, sandbox.Host), callTimeout, errCallTimeout)
	defer cancel()
	piece, err := r.get(ctx, target.String())
	if err != nil {
		return filePiece{}, fmt.Errorf("agent %s://%s: %w", agent.Scheme, printable(agent.Host), err)
	}
	return piece, nil
}

func (r *SandboxReader) get(ctx context.Context, target string) (filePiece, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return filePiece{}, err
	}
	response, err := r.client.send(request)
	if err != nil {
		return filePiece{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxSandboxReply))
	switch status := response.StatusCode; {
	case status == http.StatusNotFound:
		return filePiece{}, fs.ErrNotExist
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return filePiece{}, fmt.Errorf("%w (HTTP %d)", fs.ErrPermission, status)
	case status != http.StatusOK:
		return filePiece{}, fmt.Errorf("refused (HTTP %d: %s)", status, printable(string(body)))
	case err != nil:
		return filePiece{}, explainTransport(ctx, err)
	}
	var reply struct {
		Data   json.RawMessage `json:"data"`
		Offset int64           `json:"offset"`
	}
	if json.Unmarshal(body, &reply) != nil || len(reply.Data) == 0 || reply.Data[0] != '"' {
		return filePiece{}, errors.New("the reply is not that of a Mesos agent")
	}
	return filePiece{unquoteBytes(reply.Data), reply.Offset}, nil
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
