package slurm

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient/internal/web"
	"github.com/hpcpool/hpcpool/internal/security/jwt"
	"github.com/hpcpool/hpcpool/internal/text/textfile"
)

const (
	tokenLimit = 64 << 10
	tokenMend  = "write the output of `scontrol token username=USER lifespan=SECONDS` to it"
)

var (
	tokenLine = regexp.MustCompile(`^(?:(?:export\s+)?SLURM_JWT=)?["']?(eyJ[\w-]+\.[\w-]+\.[\w-]+)["']?$`)
	// tokenText also matches a token that is cut short. "eyJ" is how `{"` is encoded.
	tokenText = regexp.MustCompile(`eyJ[\w.-]*`)
)

// token is a JSON Web Token, with what it claims. Only Slurm can verify it.
type token struct {
	secret string
	user   string
	// expires is zero if the token does not say.
	expires time.Time
}

// token reads the file afresh. That costs little beside a request, and misses no change.
func (c *Client) token() (token, error) {
	path := c.config.TokenFile
	text, err := textfile.Read(path, tokenLimit)
	if err != nil {
		return token{}, fmt.Errorf("cannot read the token (%w): %s", err, tokenMend)
	}
	t, ok := parseToken(text)
	if !ok {
		return token{}, fmt.Errorf("%s does not hold one JSON Web Token: %s", path, tokenMend)
	}
	if t.user = cmp.Or(c.config.User, t.user); t.user == "" {
		return token{}, fmt.Errorf("the token in %s does not name its user: give the user's name", path)
	}
	return t, nil
}

func parseToken(text []byte) (t token, ok bool) {
	parts := tokenLine.FindStringSubmatch(strings.TrimSpace(string(text)))
	if parts == nil {
		return token{}, false
	}
	claims, ok := jwt.Find(parts[1])
	if !ok {
		return token{}, false
	}
	return token{secret: parts[1], user: claims.User, expires: claims.Expires}, true
}

// blameExpiry names the likely cause of a refusal, which Slurm itself calls "Unspecified error".
func (c *Client) blameExpiry(t token, err error) error {
	if t.expires.IsZero() || c.now().Before(t.expires) {
		return err
	}
	return fmt.Errorf("the token in %s expired at %s: %s (%w)", c.config.TokenFile, t.expires.Format(time.RFC3339), tokenMend, err)
}

func hideTokens(text string) string { return tokenText.ReplaceAllString(text, "(token)") }

// quote is for all outside text, since a proxy's error page may repeat the request's headers.
func quote(text string) string { return web.Excerpt(hideTokens(text)) }
