package trust

import (
	"crypto/sha1"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrUntrusted is in the error of a server that fails [Terms] with Pins or AnyName.
var ErrUntrusted = errors.New("the server is not trusted")

// Thumbprint is a certificate's SHA-1 fingerprint, as a pin is written.
func Thumbprint(c *x509.Certificate) string { return fmt.Sprintf("%X", sha1.Sum(c.Raw)) }

// Fingerprint is the SHA-256 one.
func Fingerprint(c *x509.Certificate) string { return fmt.Sprintf("%X", sha256.Sum256(c.Raw)) }

// verify is given at least one certificate, the server's own first.
func (t Terms) verify(sent []*x509.Certificate) error {
	leaf := sent[0]
	chains, chainFault := t.chains(sent)
	if len(t.Pins) > 0 && !t.pinsLeafOrSigner(sent) && !slices.ContainsFunc(slices.Concat(chains...), t.pins) {
		return fmt.Errorf("%w: it presented %.160q with thumbprint %s (SHA-256 %s), but %s is pinned; if the server's own certificate has that thumbprint, pin it instead",
			ErrUntrusted, leaf.Subject.String(), Thumbprint(leaf), Fingerprint(leaf), strings.Join(t.Pins, " or "))
	}
	if chainFault != nil {
		return fmt.Errorf("%w: its certificate, with thumbprint %s and issuer %.160q, fails the check against the given authorities (%w); give the authority that issued it, or renew it if it has expired",
			ErrUntrusted, Thumbprint(leaf), leaf.Issuer.String(), chainFault)
	}
	return nil
}

func (t Terms) pins(c *x509.Certificate) bool {
	return slices.Contains(t.Pins, Thumbprint(c)) || slices.Contains(t.Pins, Fingerprint(c))
}

// pinsLeafOrSigner demands a signature of any certificate but the leaf, because anyone can
// send a copy of one. A server may leave its signer out, so our own files are searched too.
func (t Terms) pinsLeafOrSigner(sent []*x509.Certificate) bool {
	leaf := sent[0]
	ourChain, _ := x509.ParseCertificates(slices.Concat(t.Certificate.Certificate...)) // They were parsed when they were read.
	return t.pins(leaf) || slices.ContainsFunc(slices.Concat(sent[1:], t.Authorities, ourChain), func(signer *x509.Certificate) bool {
		return t.pins(signer) && signer.CheckSignature(leaf.SignatureAlgorithm, leaf.RawTBSCertificate, leaf.Signature) == nil
	})
}

// chains returns the ways from the leaf to an authority. Where pins alone count, there are none.
func (t Terms) chains(sent []*x509.Certificate) ([][]*x509.Certificate, error) {
	if len(t.Authorities) == 0 && len(t.Pins) > 0 {
		return nil, nil
	}
	roots := slices.Clone(t.Authorities)
	for i, root := range roots {
		// HPC Pack's self-signed certificate is not marked as an authority, yet may sign others.
		if t.pins(root) {
			signer := *root
			signer.BasicConstraintsValid, signer.IsCA, signer.KeyUsage = true, true, 0
			roots[i] = &signer
		}
	}
	return sent[0].Verify(x509.VerifyOptions{Roots: Pool(roots), Intermediates: Pool(sent[1:])})
}
