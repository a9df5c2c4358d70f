package credential

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"software.sslmate.com/src/go-pkcs12"
)

type identity struct {
	certificate *x509.Certificate
	key         crypto.Signer
}

var (
	rootKey = must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	leafKey = must(rsa.GenerateKey(rand.Reader, 2048))

	root   = issue("root", rootKey, nil, 2040)
	middle = issue("middle", must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), &root, 2040)
	leaf   = issue("leaf", leafKey, &middle, 2040)

	keyPEM  = block("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(leafKey)))
	leafPEM = leaf.pem()
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func issue(name string, key crypto.Signer, signer *identity, lastYear int) identity {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: time.Date(lastYear, 1, 1, 0, 0, 0, 0, time.UTC)}
	if signer == nil {
		signer = &identity{template, key}
	}
	der := must(x509.CreateCertificate(rand.Reader, template, signer.certificate, key.Public(), signer.key))
	return identity{must(x509.ParseCertificate(der)), key}
}

func (i identity) pem() string { return block("CERTIFICATE", i.certificate.Raw) }

func block(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func inUTF16(text string) string {
	return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))
}

func pfx(encoder *pkcs12.Encoder, password string, first *x509.Certificate, others ...*x509.Certificate) string {
	return string(must(encoder.Encode(leafKey, first, others, password)))
}

func TestLoadCertificate(t *testing.T) {
	const bag = "Bag Attributes\n    localKeyID: 01 00 00 00 \n    friendlyName: Z\xfcrich\nKey Attributes\n    X509v3 Key Usage: 10 \n"
	plain := keyPEM + leafPEM
	alone, chain := []identity{leaf}, []identity{leaf, middle, root}

	for name, test := range map[string]struct {
		content, password string
		want              []identity
	}{
		"key first":           {plain, "", alone},
		"key last":            {leafPEM + keyPEM, "unused", alone},
		"bag attributes":      {bag + keyPEM + bag + leafPEM, "", alone},
		"BOM and code page":   {"\uFEFF" + keyPEM + bag + leafPEM, "", alone},
		"joined with BOMs":    {"\uFEFF" + keyPEM + "\uFEFF" + leafPEM, "", alone},
		"joined with no LF":   {strings.TrimSpace(keyPEM) + strings.TrimSpace(leafPEM), "", alone},
		"CRLF":                {strings.ReplaceAll(plain, "\n", "\r\n") + "\x1a", "", alone},
		"UTF-16":              {inUTF16(plain), "", alone},
		"indented and padded": {strings.ReplaceAll(plain, "\n", " \u00a0\n\n\t  "), "", alone},
		"PKCS#1":              {block("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(leafKey)) + leafPEM, "", alone},
		"EC":                  {block("EC PARAMETERS", []byte{6, 0}) + block("EC PRIVATE KEY", must(x509.MarshalECPrivateKey(rootKey))) + root.pem(), "", []identity{root}},
		"shuffled chain":      {root.pem() + leafPEM + keyPEM + middle.pem() + root.pem(), "", chain},
		"renewed":             {issue("leaf", leafKey, &middle, 2020).pem() + plain, "", alone},
		"modern PFX":          {pfx(pkcs12.Modern2023, "hunter2é", leaf.certificate), "hunter2é", alone},
		"3DES PFX":            {pfx(pkcs12.LegacyDES, "hunter2", leaf.certificate), "hunter2", alone},
		"RC2 PFX":             {pfx(pkcs12.LegacyRC2, "", leaf.certificate), "", alone},
		"PFX, leaf last":      {pfx(pkcs12.Modern2023, "x", root.certificate, middle.certificate, leaf.certificate), "x", chain},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := LoadCertificate(save(t, test.content), test.password)
			if err != nil {
				t.Fatal(err)
			}
			if !got.Leaf.Equal(test.want[0].certificate) {
				t.Errorf("the leaf is %v, valid until %v", got.Leaf.Subject, got.Leaf.NotAfter)
			}
			if !test.want[0].key.(interface{ Equal(crypto.PrivateKey) bool }).Equal(got.PrivateKey) {
				t.Error("the key is not the leaf's")
			}
			if !slices.EqualFunc(got.Certificate, test.want, func(der []byte, want identity) bool { return slices.Equal(der, want.certificate.Raw) }) {
				t.Errorf("the chain of %d is not the %d wanted, in order", len(got.Certificate), len(test.want))
			}
		})
	}
}

func TestACertificateWithANegativeSerialNumberIsRead(t *testing.T) {
	der, serial := slices.Clone(leaf.certificate.Raw), leaf.certificate.SerialNumber.Bytes()
	at := bytes.Index(der, serial)
	if serial[0] >= 0x80 {
		at-- // The zero byte that kept it positive.
	}
	der[at] = 0x80
	got, err := LoadCertificate(save(t, keyPEM+block("CERTIFICATE", der)), "")
	if err != nil || got.Leaf.SerialNumber.Sign() >= 0 {
		t.Fatalf("got %v, with the error %v", got.Leaf, err)
	}
}

func TestLoadCertificateRefuses(t *testing.T) {
	locked := pfx(pkcs12.Modern2023, "hunter2", leaf.certificate)
	oldStyle := string(pem.EncodeToMemory(&pem.Block{
		Type: "RSA PRIVATE KEY", Headers: map[string]string{"Proc-Type": "4,ENCRYPTED", "DEK-Info": "AES-128-CBC,00"}, Bytes: []byte("x"),
	}))
	for name, test := range map[string]struct{ content, password, want string }{
		"empty":                {"", "", "is empty"},
		"binary":               {"MZ\x90\x00\x03\x00\x00\x00", "", "neither a PEM nor a PFX"},
		"no key":               {leafPEM, "", "no private key"},
		"no certificate":       {keyPEM, "", "no certificate"},
		"mismatch":             {keyPEM + root.pem(), "", "does not match"},
		"encrypted PKCS#8":     {block("ENCRYPTED PRIVATE KEY", []byte("x")) + leafPEM, "", "is encrypted"},
		"encrypted PKCS#1":     {oldStyle + leafPEM, "", "is encrypted"},
		"unknown key":          {block("OPENSSH PRIVATE KEY", []byte("hunter2")) + leafPEM, "", "not PKCS#1"},
		"bad certificate":      {keyPEM + block("CERTIFICATE", []byte("x")), "", "block 2 cannot be read"},
		"cut-off PEM":          {keyPEM[:200] + "\n" + leafPEM, "", "block 1 is damaged"},
		"mixed encodings":      {keyPEM + inUTF16(leafPEM), "", "mixes encodings"},
		"DER":                  {string(leaf.certificate.Raw), "", "(.cer)"},
		"no password":          {locked, "", "needs a password"},
		"wrong password":       {locked, "hunter3", "password is wrong"},
		"password and a space": {locked, "hunter2 ", "ends with a space"},
		"cut-off PFX":          {locked[:500], "hunter2", "PFX file cannot be read"},
		"PFX without a key":    {string(must(pkcs12.Modern2023.EncodeTrustStore([]*x509.Certificate{root.certificate}, "x"))), "x", "no private key"},
		"too large":            {strings.Repeat("x", fileLimit+1), "", "limit of 1MB"},
	} {
		t.Run(name, func(t *testing.T) {
			path := save(t, test.content)
			_, err := LoadCertificate(path, test.password)
			wantError(t, err, test.want)
			wantError(t, err, path)
		})
	}
}

func TestLoadAuthorities(t *testing.T) {
	for content, authorities := range map[string][]identity{
		string(root.certificate.Raw):                      {root},
		keyPEM + root.pem():                               {root},
		inUTF16("# Ours\r\n" + root.pem() + middle.pem()): {root, middle},
	} {
		want := x509.NewCertPool()
		for _, authority := range authorities {
			want.AddCert(authority.certificate)
		}
		if got, err := LoadAuthorities(save(t, content)); err != nil || !got.Equal(want) {
			t.Errorf("%.30q does not load as its %d authorities: %v", content, len(authorities), err)
		}
	}
	for content, want := range map[string]string{
		"":     "is empty",
		keyPEM: "no PEM or DER certificate",
		pfx(pkcs12.Modern2023, "x", leaf.certificate): "not as .pfx",
		root.pem() + leafPEM[:100]:                    "block 2 is damaged",
	} {
		_, err := LoadAuthorities(save(t, content))
		wantError(t, err, want)
	}
}
