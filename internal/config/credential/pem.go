package credential

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"github.com/hpcpool/hpcpool/internal/text/textfile"
)

const pemBegin = "-----BEGIN"

// pemBlocks returns every block of a PEM file, and none if it is not one.
func pemBlocks(raw []byte) ([]*pem.Block, error) {
	text, err := textfile.Decode(raw)
	if err != nil {
		// Bag attributes may be in a legacy code page, and are of no interest.
		if text, err = textfile.Decode(bytes.ToValidUTF8(raw, []byte("?"))); err != nil {
			if bytes.Contains(bytes.ReplaceAll(raw, []byte{0}, nil), []byte(pemBegin)) {
				return nil, err
			}
			return nil, nil
		}
	}

	// Each block is decoded apart, since pem.Decode skips a damaged one in silence.
	var blocks []*pem.Block
	for i, section := range strings.Split(string(text), pemBegin)[1:] {
		var tidy bytes.Buffer
		for line := range strings.Lines(pemBegin + section) {
			if line = strings.TrimFunc(line, isInvisible); line != "" {
				tidy.WriteString(line + "\n")
			}
		}
		block, _ := pem.Decode(tidy.Bytes())
		if block == nil {
			return nil, fmt.Errorf("PEM block %d is damaged or cut off: export the file again, and copy it whole", i+1)
		}
		blocks = append(blocks, block)
	}
	return blocks, nil
}

func pemCertificates(blocks []*pem.Block) ([]*x509.Certificate, error) {
	var certificates []*x509.Certificate
	for i, block := range blocks {
		if block.Type != "CERTIFICATE" {
			continue
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("the certificate in PEM block %d cannot be read (%w): export it again, or have a new one issued", i+1, err)
		}
		certificates = append(certificates, certificate)
	}
	return certificates, nil
}

func pemKeys(blocks []*pem.Block) ([]crypto.PrivateKey, error) {
	var keys []crypto.PrivateKey
	for i, block := range blocks {
		if !strings.HasSuffix(block.Type, "PRIVATE KEY") {
			continue
		}
		if block.Type == "ENCRYPTED PRIVATE KEY" || strings.Contains(block.Headers["Proc-Type"], "ENCRYPTED") {
			return nil, errors.New(`the PEM private key is encrypted: give the PFX file and its password instead, or convert that with "openssl pkcs12 -nodes"`)
		}
		key := parseKey(block.Bytes)
		if key == nil {
			return nil, fmt.Errorf("the private key in PEM block %d is not PKCS#1, PKCS#8 or EC: export it again, or give the PFX file", i+1)
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// parseKey goes by content, since exporting scripts mislabel keys.
func parseKey(der []byte) crypto.PrivateKey {
	if key, err := x509.ParsePKCS8PrivateKey(der); err == nil {
		return key
	}
	if key, err := x509.ParsePKCS1PrivateKey(der); err == nil {
		return key
	}
	if key, err := x509.ParseECPrivateKey(der); err == nil {
		return key
	}
	return nil
}
