package api

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

var safetyHeaders = [][2]string{
	{"Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
		"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
	{"X-Content-Type-Options", "nosniff"},
	{"Cache-Control", "no-store"},
	{"Referrer-Policy", "no-referrer"},
	{"Cross-Origin-Resource-Policy", "same-origin"},
}

// admit decides who may make a request.
func (s *Server) admit(r *http.Request, earned login) *Error {
	if origin := r.Header.Get("Origin"); origin != "" {
		if from, err := url.Parse(origin); err != nil || from.Host == "" || !strings.EqualFold(from.Host, r.Host) {
			return refuse(Forbidden, "requests from the pages of other sites are refused")
		}
	}

	switch reads := isRead(r); {
	case earned == fullLogin, reads && (earned == readLogin || earned == browserLogin):
		return nil
	case earned == readLogin:
		return refuse(Forbidden, "this is the read token, which changes nothing: a change needs the one in the controller's --token-file")
	case !s.options.Public && !s.isOwnName(r.Host):
		// A site that points its name at 127.0.0.1 would otherwise read as a local user.
		return refuse(Forbidden, "the Host header does not name this machine: use localhost, or send the token")
	case reads && !s.options.Public:
		return nil
	case s.options.DryRun:
		return refuse(Forbidden, "this is a dry run, which takes no changes")
	case reads:
		return refuse(Unauthorized, "the token is missing or wrong: send it as a Bearer token, or as the password of any user")
	}
	return refuse(Unauthorized, "the token is missing or wrong: a change needs it as a Bearer token")
}

func isRead(r *http.Request) bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

func (s *Server) isOwnName(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	return isLoopback(host) || host != "" && strings.EqualFold(host, s.options.HostName)
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback() || strings.EqualFold(strings.TrimSuffix(host, "."), "localhost")
}
