// Package jwt reads what a JSON Web Token claims. Only its issuer can verify that.
package jwt

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"regexp"
	"time"
)

// pattern captures the claims. "eyJ" is how `{"` is encoded.
var pattern = regexp.MustCompile(`eyJ[\w-]+\.([\w-]+)\.[\w-]+`)

// Claims are zero where the token does not say.
type Claims struct {
	User    string
	Expires time.Time
}

// Find returns the claims of the first token in the text.
func Find(text string) (_ Claims, found bool) {
	parts := pattern.FindStringSubmatch(text)
	if parts == nil {
		return Claims{}, false
	}
	var written struct {
		SlurmUser string  `json:"sun"`
		Username  string  `json:"username"`
		Expires   float64 `json:"exp"`
	}
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(payload, &written) != nil {
		return Claims{}, false
	}
	claims := Claims{User: cmp.Or(written.SlurmUser, written.Username)}
	if written.Expires > 0 {
		claims.Expires = time.Unix(int64(written.Expires), 0).UTC()
	}
	return claims, true
}
