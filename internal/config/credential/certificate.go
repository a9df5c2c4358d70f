package credential

import (
	"bytes"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"

	"github.com/hpcpool/hpcpool/internal/security/permission"
	"github.com/hpcpool/hpcpool/internal/security/trust"
	"github.com/hpcpool/hpcpool/internal/text/textfile"
)

// fileLimit leaves room for a system's whole bundle of authorities in UTF-16.
const fileLimit = 1 << 20

const exportMend = `export the certificate as PFX with "Yes, export the private key"`

var (
	errEmpty = errors.New("the file is empty: export or copy it again")
	errNoKey = errors.New("there is no private key: add it to the PEM file, or " + exportMend)
)

// LoadCertificate reads a certificate, its key and its chain from one PEM or
// PFX file, whatever the file's extension. Only PFX uses the password.
func LoadCertificate(path, password string) (tls.Certificate, error) {
	return load(path, fileLimit, permission.Secret, func(raw []byte) (tls.Certificate, error) { return parseCertificate(raw, password) })
}

// LoadServerCertificate is LoadCertificate for a certificate without a password,
// whose key may be in a PEM file of its own.
func LoadServerCertificate(path, keyPath string) (tls.Certificate, error) {
	if keyPath == "" {
		return LoadCertificate(path, "")
	}
	public, err := load(path, fileLimit, permission.Protected, textfile.Decode)
	if err == nil && bytes.Contains(public, []byte("PRIVATE KEY-----")) {
		err = permission.Check(path, permission.Secret)
	}
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := load(keyPath, fileLimit, permission.Secret, textfile.Decode)
	if err != nil {
		return tls.Certificate{}, err
	}
	certificate, err := parseCertificate(slices.Concat(public, []byte("\n"), key), "")
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("%s with %s: %w", path, keyPath, err)
	}
	return certificate, nil
}

func parseCertificate(raw []byte, password string) (tls.Certificate, error) {
	if len(raw) == 0 {
		return tls.Certificate{}, errEmpty
	}
	if isPFX(raw) {
		return fromPFX(raw, password)
	}
	if _, err := x509.ParseCertificate(raw); err == nil {
		return tls.Certificate{}, errors.New("this is a DER certificate (.cer), which holds no private key: " + exportMend)
	}
	blocks, err := pemBlocks(raw)
	if err != nil {
		return tls.Certificate{}, err
	}
	if len(blocks) == 0 {
		return tls.Certificate{}, errors.New("this is neither a PEM nor a PFX file: " + exportMend)
	}
	certificates, err := pemCertificates(blocks)
	if err != nil {
		return tls.Certificate{}, err
	}
	keys, err := pemKeys(blocks)
	if err != nil {
		return tls.Certificate{}, err
	}
	return assemble(keys, certificates)
}

// assemble takes as the leaf the certificate that matches a key.
func assemble(keys []crypto.PrivateKey, certificates []*x509.Certificate) (tls.Certificate, error) {
	if len(certificates) == 0 {
		return tls.Certificate{}, errors.New("there is no certificate: put it in the same file as its private key")
	}
	if len(keys) == 0 {
		return tls.Certificate{}, errNoKey
	}
	var found tls.Certificate
	for _, key := range keys {
		for _, certificate := range certificates {
			// A renewal can keep the key, and leave the old certificate in the file.
			if matches(key, certificate) && (found.Leaf == nil || certificate.NotAfter.After(found.Leaf.NotAfter)) {
				found = tls.Certificate{Leaf: certificate, PrivateKey: key}
			}
		}
	}
	if found.Leaf == nil {
		return tls.Certificate{}, errors.New("the private key does not match any certificate in the file: export the two together again")
	}
	found.Certificate = chainFrom(found.Leaf, certificates)
	return found, nil
}

func matches(key crypto.PrivateKey, certificate *x509.Certificate) bool {
	signer, ok := key.(crypto.Signer)
	if !ok {
		return false
	}
	public, ok := certificate.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
	return ok && public.Equal(signer.Public())
}

// chainFrom lists the leaf and then each issuer, the order that TLS 1.2 requires.
func chainFrom(leaf *x509.Certificate, certificates []*x509.Certificate) [][]byte {
	unused := slices.Clone(certificates)
	var chain [][]byte
	for last := leaf; ; {
		chain = append(chain, last.Raw)
		unused = slices.DeleteFunc(unused, last.Equal)
		issuer := slices.IndexFunc(unused, func(c *x509.Certificate) bool {
			return c.CheckSignature(last.SignatureAlgorithm, last.RawTBSCertificate, last.Signature) == nil
		})
		if issuer < 0 || slices.Equal(last.RawSubject, last.RawIssuer) {
			return chain
		}
		last = unused[issuer]
	}
}

// ReadAuthorities reads trusted certificates from a PEM bundle or a DER file.
func ReadAuthorities(path string) ([]*x509.Certificate, error) {
	return load(path, fileLimit, permission.Protected, ParseAuthorities)
}

// LoadAuthorities is [ReadAuthorities] for a client that needs only Go's own check.
func LoadAuthorities(path string) (*x509.CertPool, error) {
	certificates, err := ReadAuthorities(path)
	return trust.Pool(certificates), err
}

// ParseAuthorities is [ReadAuthorities] for a file's content.
func ParseAuthorities(raw []byte) ([]*x509.Certificate, error) {
	if len(raw) == 0 {
		return nil, errEmpty
	}
	if certificates, err := x509.ParseCertificates(raw); err == nil && len(certificates) > 0 {
		return certificates, nil
	}
	blocks, err := pemBlocks(raw)
	if err != nil {
		return nil, err
	}
	certificates, err := pemCertificates(blocks)
	if err == nil && len(certificates) == 0 {
		return nil, errors.New("there is no PEM or DER certificate: export the authority's certificate as X.509 (.cer), not as .pfx or .p7b")
	}
	return certificates, err
}
