package api

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"net/url"
	"strings"
	"sync"
	"time"
)

// The commands never send the token, since any program may hold the controller's
// port. They sign one request, with a nonce from the refusal of their first try:
//
//	Authorization: HMAC-SHA256 NONCE SIGNATURE
const (
	signatureScheme = "HMAC-SHA256"
	nonceHeader     = "Hpcpool-Nonce"
	nonceLifetime   = 30 * time.Second
)

// signature covers the path as the controller sees it, without a proxy's prefix.
func signature(token, nonce, method, path string, query url.Values, content []byte) string {
	return digest(token, fmt.Sprintf("%q %q %q %q %q", nonce, method, path, query.Encode(), content))
}

func digest(key, message string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(message))
	return hex.EncodeToString(mac.Sum(nil))
}

// nonces are each good once, for a short time, in one process. They carry their
// own age and seal, so that a caller without the token costs no memory.
type nonces struct {
	key   string
	start time.Time

	mu    sync.Mutex
	spent map[string]time.Time
}

func newNonces() *nonces {
	return &nonces{key: rand.Text(), start: time.Now(), spent: map[string]time.Time{}}
}

func (n *nonces) issue() string {
	text := fmt.Sprintf("%d-%s", time.Since(n.start), rand.Text())
	return text + "." + digest(n.key, text)
}

// spend reports whether the nonce was still good.
func (n *nonces) spend(nonce string) bool {
	text, seal, _ := strings.Cut(nonce, ".")
	var issued time.Duration
	if _, err := fmt.Sscanf(text, "%d-", &issued); err != nil || !hmac.Equal([]byte(seal), []byte(digest(n.key, text))) {
		return false
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	now, expiry := time.Now(), n.start.Add(issued+nonceLifetime)
	maps.DeleteFunc(n.spent, func(_ string, end time.Time) bool { return now.After(end) })
	if _, again := n.spent[nonce]; again || now.After(expiry) {
		return false
	}
	n.spent[nonce] = expiry
	return true
}
