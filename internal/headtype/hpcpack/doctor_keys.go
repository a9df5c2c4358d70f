package hpcpack

import (
	"context"
	"crypto/sha1"
	"crypto/x509"
	"fmt"
	"slices"

	"github.com/hpcpool/hpcpool/internal/diagnosis"
)

// Every machine that can be borrowed holds the key of the nodes' certificate, and
// other tenants may be its administrators. So that key must prove nothing else.

func (s exam) checkOwnLogin(context.Context) []diagnosis.Finding {
	about := diagnosis.About("separate-login", "")
	if slices.Contains(s.nodeThumbprints, thumbprintOf(s.ClientCertificate)) {
		return []diagnosis.Finding{about.Warn("the login's key is that of the nodes' certificate, so any administrator of a borrowed machine can log in as hpcpool").
			WithMend("issue a certificate for hpcpool alone, as docs/getting-started.md shows, and give it as --client-cert")}
	}
	return []diagnosis.Finding{about.OK("the login is not the nodes' certificate")}
}

func (h *packHead) checkOwnPin(presented *x509.Certificate) diagnosis.Finding {
	about := h.about("separate-pin")
	// A pin also passes whatever the pinned certificate has signed.
	if slices.Contains(h.nodeThumbprints, h.pin) || slices.Contains(h.nodeThumbprints, thumbprintOf(presented)) {
		return about.Warn("the head is known by the nodes' certificate, so any administrator of a borrowed machine can pose as the head").
			WithMend("give the head and the nodes a certificate each, as docs/getting-started.md shows: the head's is --head-pin, and the nodes' is --ssl-thumbprint")
	}
	return about.OK("the head is not known by the nodes' certificate")
}

func thumbprintOf(c *x509.Certificate) string { return fmt.Sprintf("%X", sha1.Sum(c.Raw)) }
