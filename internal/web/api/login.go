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
	// A browser repeats a basic login by itself, so that one must not allow changes.
	readLogin
	fullLogin
)

func (s *Server) logIn(r *http.Request) login {
	header := r.Header.Get("Authorization")
	if header == "" {
		return noLogin
	}
	var token string
	if s.options.Token != nil {
		token = s.options.Token()
	}
	scheme, credentials, _ := strings.Cut(header, " ")
	_, password, _ := r.BasicAuth()
	switch {
	case token == "":
	case strings.EqualFold(scheme, "Bearer") && isSame(strings.TrimSpace(credentials), token):
		return fullLogin
	case scheme == signatureScheme && s.acceptSignature(r, token, credentials):
		return fullLogin
	case isSame(password, token):
		return readLogin
	}
	return wrongLogin
}

func (s *Server) acceptSignature(r *http.Request, token, credentials string) bool {
	// A longer body fails here, since only its start is compared.
	content, err := io.ReadAll(io.LimitReader(r.Body, longestRequest+1))
	r.Body = io.NopCloser(bytes.NewReader(content))
	nonce, offered, _ := strings.Cut(credentials, " ")
	return err == nil && isSame(offered, signature(token, nonce, r.Method, r.URL.Path, r.URL.Query(), content)) && s.nonces.spend(nonce)
}

// isSame compares digests, so that the time taken tells neither content nor length.
func isSame(offered, secret string) bool {
	got, want := sha256.Sum256([]byte(offered)), sha256.Sum256([]byte(secret))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}
