package doctor

import (
	"context"
	"crypto/sha1"
	"crypto/x509"
	"fmt"
	"slices"

	"github.com/hpcpool/hpcpool/internal/config"
)

// Every machine that can be borrowed holds the key of the nodes' certificate, and
// other tenants may be its administrators. So that key must prove nothing else.

func (s site) checkOwnLogin(context.Context) []Finding {
	about := topic{check: "separate-login"}
	if containsFold(s.nodeThumbprints(), thumbprintOf(s.ClientCertificate)) {
		return []Finding{about.warn("the login's key is that of the nodes' certificate, so any administrator of a borrowed machine can log in as hpcpool").
			mend("issue a certificate for hpcpool alone, as docs/getting-started.md shows, and give it as --client-cert")}
	}
	return []Finding{about.ok("the login is not the nodes' certificate")}
}

func (h *packHead) checkOwnPin(presented *x509.Certificate) Finding {
	about, nodes := h.about("separate-pin"), h.nodeThumbprints()
	// A pin also passes whatever the pinned certificate has signed.
	trusted := append(textsOf(h.Effective.Site, "head_pin"), thumbprintOf(presented))
	if slices.ContainsFunc(trusted, func(thumbprint string) bool { return containsFold(nodes, thumbprint) }) {
		return about.warn("the head is known by the nodes' certificate, so any administrator of a borrowed machine can pose as the head").
			mend("give the head and the nodes a certificate each, as docs/getting-started.md shows: the head's is --head-pin, and the nodes' is --ssl-thumbprint")
	}
	return about.ok("the head is not known by the nodes' certificate")
}

func (s site) nodeThumbprints() (thumbprints []string) {
	for _, pool := range s.Effective.Pools {
		thumbprints = append(thumbprints, textsOf(pool.Values, "ssl_thumbprint")...)
	}
	return thumbprints
}

func textsOf(values []config.Value, key string) []string {
	if i := slices.IndexFunc(values, func(v config.Value) bool { return v.Key == key }); i >= 0 {
		return slices.Clone(values[i].Texts)
	}
	return nil
}

func thumbprintOf(c *x509.Certificate) string { return fmt.Sprintf("%X", sha1.Sum(c.Raw)) }
