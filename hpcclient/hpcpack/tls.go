package hpcpack

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
)

// tlsConfig suits http.sys, which asks for the client certificate only after it
// has seen the request. Go can answer that by TLS 1.2 renegotiation alone.
func tlsConfig(config Config) (*tls.Config, error) {
	maxVersion := cmp.Or(config.MaxTLSVersion, tls.VersionTLS12)
	switch {
	case len(config.Pins) == 0 && len(config.Authorities) == 0:
		return nil, errors.New("the head node cannot be verified: give its certificate's thumbprint or its authority")
	case maxVersion != tls.VersionTLS12 && maxVersion != tls.VersionTLS13:
		return nil, fmt.Errorf("the highest TLS version cannot be %s: give 1.2 or 1.3", tls.VersionName(maxVersion))
	}
	terms := config.Terms
	terms.AnyName = true // These certificates seldom carry the host's.
	secure := terms.Config()
	secure.MaxVersion, secure.Renegotiation, secure.NextProtos = maxVersion, tls.RenegotiateFreelyAsClient, []string{"http/1.1"}
	return secure, nil
}
