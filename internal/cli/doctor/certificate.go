package doctor

import (
	"context"
	"crypto/sha1"
	"crypto/x509"
	"fmt"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/internal/text/units"
)

// renewalNotice leaves time to bring a new certificate to every node.
const renewalNotice = 30 * 24 * time.Hour

func (s site) checkClientCertificate(context.Context) []Finding {
	c := s.ClientCertificate
	if c == nil {
		return nil
	}
	about := topic{check: "client-certificate"}
	found := []Finding{s.validity(about, c, Failed, "renew it, and give the new file as --client-cert")}
	const reissue = "use the cluster's communication certificate, or have this one issued again with that usage"
	restricted := len(c.ExtKeyUsage)+len(c.UnknownExtKeyUsage) > 0 && !slices.Contains(c.ExtKeyUsage, x509.ExtKeyUsageAny)
	if restricted && !slices.Contains(c.ExtKeyUsage, x509.ExtKeyUsageClientAuth) {
		found = append(found, about.fail("its extended key usage leaves out client authentication").mend(reissue))
	}
	// HPC Pack's own certificates may be for key exchange only, and Windows lets that pass.
	if c.KeyUsage != 0 && c.KeyUsage&x509.KeyUsageDigitalSignature == 0 {
		found = append(found, about.warn("its key usage leaves out digital signatures, which a login makes").mend("if the head refuses it, "+reissue))
	}
	return found
}

// validity judges a certificate's dates. lapsed is the outcome when now is outside them.
func (s site) validity(about topic, c *x509.Certificate, lapsed Outcome, renew string) Finding {
	name := fmt.Sprintf("%q (thumbprint %X)", c.Subject.String(), sha1.Sum(c.Raw))
	end := c.NotAfter.Format(time.DateOnly)
	switch left := c.NotAfter.Sub(s.now); {
	case s.now.Before(c.NotBefore):
		return about.found(lapsed, "%s is not valid until %s", name, c.NotBefore.Format(time.RFC3339)).mend("check this machine's clock")
	case left < 0:
		return about.found(lapsed, "%s expired on %s", name, end).mend("%s", renew)
	case left < renewalNotice:
		return about.warn("%s expires on %s, in %s", name, end, units.Counted(int(left.Hours()/24), "day")).mend("%s", renew)
	}
	return about.ok("%s is valid until %s", name, end)
}
