package hpcpack

import (
	"context"
	"crypto/x509"
	"slices"

	"github.com/hpcpool/hpcpool/internal/diagnosis"
	"github.com/hpcpool/hpcpool/internal/security/trust"
)

func (s exam) checkClientCertificate(context.Context) []diagnosis.Finding {
	c := s.ClientCertificate
	about := diagnosis.About("client-certificate", "")
	var found []diagnosis.Finding
	const reissue = "use the cluster's communication certificate, or have this one issued again with that usage"
	restricted := len(c.ExtKeyUsage)+len(c.UnknownExtKeyUsage) > 0 && !slices.Contains(c.ExtKeyUsage, x509.ExtKeyUsageAny)
	if restricted && !slices.Contains(c.ExtKeyUsage, x509.ExtKeyUsageClientAuth) {
		found = append(found, about.Fail("its extended key usage leaves out client authentication").WithMend(reissue))
	}
	// HPC Pack's own certificates may be for key exchange only, and Windows lets that pass.
	if c.KeyUsage != 0 && c.KeyUsage&x509.KeyUsageDigitalSignature == 0 {
		found = append(found, about.Warn("its key usage leaves out digital signatures, which a login makes").WithMend("if the head refuses it, "+reissue))
	}
	return found
}

// Every machine that can be borrowed holds the key of the nodes' certificate, and
// other tenants may be its administrators. So that key must prove nothing else.

func (s exam) checkOwnLogin(context.Context) []diagnosis.Finding {
	about := diagnosis.About("separate-login", "")
	if slices.Contains(s.nodeThumbprints, trust.Thumbprint(s.ClientCertificate)) {
		return []diagnosis.Finding{about.Warn("the login's key is that of the nodes' certificate, so any administrator of a borrowed machine can log in as hpcpool").
			WithMend("issue a certificate for hpcpool alone, as docs/getting-started.md shows, and give it as --client-cert")}
	}
	return []diagnosis.Finding{about.OK("the login is not the nodes' certificate")}
}

func (h *packHead) checkOwnPin(presented *x509.Certificate) diagnosis.Finding {
	about := h.about("separate-pin")
	// A pin also passes whatever the pinned certificate has signed.
	if slices.Contains(h.nodeThumbprints, h.pin) || slices.Contains(h.nodeThumbprints, trust.Thumbprint(presented)) {
		return about.Warn("the head is known by the nodes' certificate, so any administrator of a borrowed machine can pose as the head").
			WithMend("give the head and the nodes a certificate each, as docs/getting-started.md shows: the head's is --head-pin, and the nodes' is --ssl-thumbprint")
	}
	return about.OK("the head is not known by the nodes' certificate")
}
