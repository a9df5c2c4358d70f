package slurm

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/hpcpool/hpcpool/hpcclient/internal/web"
)

const (
	// replyLimit leaves room for about 130,000 job records of Slurm 24.11, at 8 kB each.
	replyLimit = 1 << 30
	// refusalLimit is how much is read of a reply whose status is not 2xx.
	refusalLimit = 64 << 10
)

// call is one request, below /slurm/VERSION/.
type call struct {
	method, route string
	body          []byte
	// field is the member of the reply that must be there, and read takes its value.
	field string
	read  valueReader
	// isList gives slurmrestd longer to begin its reply, which it builds whole before it sends the first byte.
	isList bool
}

// refusal is slurmrestd's own answer that a call failed.
type refusal struct {
	status int
	// said is quoted already.
	said string
}

func (r *refusal) Error() string {
	text := fmt.Sprintf("HTTP %d", r.status)
	if r.said != "" {
		text += " " + r.said
	}
	switch {
	case r.status == http.StatusUnauthorized, r.status == http.StatusForbidden, r.status == http.StatusNetworkAuthenticationRequired:
		text += " (check the token and its user, and that slurmrestd runs with -a rest_auth/jwt)"
	case r.status/100 == 3:
		text += " (redirects are not followed: name slurmrestd directly)"
	case strings.Contains(r.said, "Unspecified error"):
		text += " (Slurm says this when slurmctld is down, and when it rejects the token)"
	}
	return text
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[*refusal](err)
	return refused
}

func isNotFound(err error) bool {
	r, refused := errors.AsType[*refusal](err)
	return refused && r.status == http.StatusNotFound
}

// worthRetrying leaves out time-outs, and the statuses 500 and 502, which are Slurm's considered answers.
func worthRetrying(ctx context.Context, response *http.Response, err error) (bool, error) {
	if err == nil {
		return response.StatusCode == http.StatusServiceUnavailable || response.StatusCode == http.StatusGatewayTimeout, nil
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return ctx.Err() == nil && !web.IsTimeout(err) && !untrusted, nil
}

// exchange makes a call in one version of the API.
func (c *Client) exchange(ctx context.Context, v version, k call) (envelope, error) {
	t, err := c.token()
	if err != nil {
		return envelope{}, err
	}
	reply, err := c.send(ctx, t, v, k)
	if err == nil {
		return reply, nil
	}
	route, _, _ := strings.Cut(k.route, "?")
	err = fmt.Errorf("%s %s/slurm/%s/%s: %w", k.method, c.address, v, route, err)
	if isRefusal(err) {
		err = c.blameExpiry(t, err)
	}
	return reply, err
}

func (c *Client) send(ctx context.Context, t token, v version, k call) (envelope, error) {
	ctx, limit := limitWaiting(ctx, c.config.Timeout)
	defer limit.end()
	request, err := web.NewRequest(ctx, k.method, fmt.Sprintf("%s/slurm/%s/%s", c.address.base, v, k.route), k.body)
	if err != nil {
		return envelope{}, err
	}
	request.Header.Set("X-SLURM-USER-NAME", t.user)
	request.Header.Set("X-SLURM-USER-TOKEN", t.secret)
	stop := func() {}
	if k.isList {
		stop = limit.extendWhile(ctx, func(ctx context.Context) bool {
			_, err := c.send(ctx, t, v, call{method: http.MethodGet, route: "ping"})
			return err == nil
		})
	}
	response, err := c.web.Do(request, k.method == http.MethodGet)
	stop()
	if err != nil {
		return envelope{}, explainTransport(err)
	}
	defer response.Body.Close()
	response.Body = limit.watch(response.Body)
	return receive(response, k)
}

func explainTransport(err error) error {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Errorf("%w (give the authority that issued the certificate, and use a name that it carries)", err)
	}
	if tokenText.MatchString(err.Error()) {
		// net/http quotes a malformed response.
		return errors.New(hideTokens(err.Error()))
	}
	return err
}

func receive(response *http.Response, k call) (envelope, error) {
	status := response.StatusCode
	switch {
	case status == http.StatusNotModified:
		return envelope{unchanged: true}, nil
	case status/100 == 3:
		return envelope{}, &refusal{status, "to " + quote(response.Header.Get("Location"))}
	case status/100 != 2:
		// The status decides, even if the body breaks off.
		body, _ := io.ReadAll(io.LimitReader(response.Body, refusalLimit))
		if reply, _ := decodeReply(bytes.NewReader(body), "", nil); reply.unchanged || len(reply.errors) > 0 {
			return reply, reply.verdict(status)
		}
		return envelope{}, &refusal{status, quote(string(body))}
	case response.ContentLength > replyLimit:
		return envelope{}, errTooLarge
	}

	reply, err := decodeReply(http.MaxBytesReader(nil, response.Body, replyLimit), k.field, k.read)
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case tooLarge:
		return envelope{}, errTooLarge
	case reply.unchanged || len(reply.errors) > 0:
		return reply, reply.verdict(status)
	case err != nil:
		return envelope{}, fmt.Errorf("%w: %w", errUnexpected, err)
	}
	return reply, nil
}

var errUnexpected = errors.New("unexpected reply")

var errTooLarge = fmt.Errorf("the reply is larger than the limit of %d MiB: lower MinJobAge, or submit similar jobs as arrays", replyLimit>>20)
