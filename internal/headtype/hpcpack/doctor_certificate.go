package hpcpack

import (
	"context"
	"crypto/x509"
	"fmt"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/internal/diagnosis"
	"github.com/hpcpool/hpcpool/internal/security/trust"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// renewalNotice leaves time to bring a new certificate to every node.
const renewalNotice = 30 * 24 * time.Hour

func (s exam) checkClientCertificate(context.Context) []diagnosis.Finding {
	c := s.ClientCertificate
	about := diagnosis.About("client-certificate", "")
	found := []diagnosis.Finding{s.validity(about, c, diagnosis.Failed, "renew it, and give the new file as --client-cert")}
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

// validity judges a certificate's dates. lapsed is the outcome when now is outside them.
func (s exam) validity(about diagnosis.Topic, c *x509.Certificate, lapsed diagnosis.Outcome, renew string) diagnosis.Finding {
	name := fmt.Sprintf("%q (thumbprint %s)", c.Subject.String(), trust.Thumbprint(c))
	end := c.NotAfter.Format(time.DateOnly)
	switch left := c.NotAfter.Sub(s.now); {
	case s.now.Before(c.NotBefore):
		return about.Found(lapsed, "%s is not valid until %s", name, c.NotBefore.Format(time.RFC3339)).WithMend("check this machine's clock")
	case left < 0:
		return about.Found(lapsed, "%s expired on %s", name, end).WithMend("%s", renew)
	case left < renewalNotice:
		return about.Warn("%s expires on %s, in %s", name, end, units.Counted(int(left.Hours()/24), "day")).WithMend("%s", renew)
	}
	return about.OK("%s is valid until %s", name, end)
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
