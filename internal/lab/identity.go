package lab

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha1"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"slices"
	"time"
)

// identity is like HPC Pack's communication certificate: self-signed, with no
// SAN, and good for both servers and clients.
type identity struct {
	tls.Certificate
	pem        []byte
	thumbprint string
}

func newIdentity() (identity, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return identity{}, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "HPC Pack Lab Communication"},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().AddDate(1, 0, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return identity{}, err
	}
	encodedKey, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return identity{}, err
	}
	return identity{
		Certificate: tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: key},
		thumbprint:  fmt.Sprintf("%X", sha1.Sum(certificate)),
		pem: slices.Concat(
			pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
			pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encodedKey})),
	}, nil
}

// serverConfig lets any client connect: the head answers a wrong one with 401.
func (i identity) serverConfig() *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{i.Certificate}, ClientAuth: tls.RequestClientCert}
}
