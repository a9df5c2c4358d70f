package api

import (
	"bytes"
	"crypto/sha256"
	"crypto/subtle"
	"io"
	"net/http"
	"strings"
)

// login is what a request's Authorization header earns it.
type login int

const (
	noLogin login = iota
	wrongLogin
	// readLogin is by the read token, in any form.
	readLogin
	// A browser repeats a basic login by itself, so that one must not allow changes.
	browserLogin
	fullLogin
)

func (s *Server) logIn(r *http.Request) login {
	_, _, isBasic := r.BasicAuth()
	switch {
	case r.Header.Get("Authorization") == "":
		return noLogin
	// This comes first, so that a token which is in both files cannot change anything.
	case s.proves(r, s.options.ReadToken):
		return readLogin
	case !s.proves(r, s.options.Token):
		return wrongLogin
	case isBasic:
		return browserLogin
	}
	return fullLogin
}

// proves reports whether the sender has the present token.
func (s *Server) proves(r *http.Request, present func() string) bool {
	if present == nil {
		return false
	}
	token := present()
	switch scheme, credentials, _ := strings.Cut(r.Header.Get("Authorization"), " "); {
	case token == "":
		return false
	case strings.EqualFold(scheme, "Bearer"):
		return isSame(strings.TrimSpace(credentials), token)
	case scheme == signatureScheme:
		content, err := peekBody(r)
		nonce, offered, _ := strings.Cut(credentials, " ")
		return err == nil && isSame(offered, signature(token, nonce, r.Method, r.URL.Path, r.URL.Query(), content)) && s.nonces.spend(nonce)
	}
	_, password, _ := r.BasicAuth()
	return isSame(password, token)
}

// peekBody leaves the body to be read again. Of one that is too long, it returns only enough to tell.
func peekBody(r *http.Request) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(r.Body, longestRequest+1))
	var again io.Reader = bytes.NewReader(content)
	if err != nil {
		// A body that was cut off must not pass for a whole one, since an empty one can mean every pool.
		again = io.MultiReader(again, failing{err})
	}
	r.Body = io.NopCloser(again)
	return content, err
}

type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }

// isSame compares digests, so that the time taken tells neither content nor length.
func isSame(offered, secret string) bool {
	got, want := sha256.Sum256([]byte(offered)), sha256.Sum256([]byte(secret))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}
