package credential

import (
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	"software.sslmate.com/src/go-pkcs12"
)

// isPFX recognises an ASN.1 sequence that opens with the version number 3. It
// looks no further, so that a damaged PFX file is reported as one.
func isPFX(raw []byte) bool {
	if len(raw) < 2 || raw[0] != 0x30 {
		return false
	}
	start := 2
	if raw[1] > 0x80 {
		start += int(raw[1] - 0x80)
	}
	return len(raw) >= start+3 && string(raw[start:start+3]) == "\x02\x01\x03"
}

func fromPFX(raw []byte, password string) (tls.Certificate, error) {
	key, first, others, err := pkcs12.DecodeChain(raw, password)
	if err != nil {
		return tls.Certificate{}, explainPFX(err, password)
	}
	return assemble([]crypto.PrivateKey{key}, append([]*x509.Certificate{first}, others...))
}

func explainPFX(err error, password string) error {
	locked := errors.Is(err, pkcs12.ErrIncorrectPassword) || errors.Is(err, pkcs12.ErrDecryption)
	switch {
	case locked && password == "":
		return errors.New("the PFX file needs a password: give the one it was exported with")
	case locked && password != strings.TrimSpace(password):
		return errors.New(`the PFX password is wrong: it starts or ends with a space (as "echo" in cmd.exe leaves one), so try it without`)
	case locked:
		return errors.New("the PFX password is wrong: give the one the file was exported with")
	case strings.Contains(err.Error(), "private key missing"): // The library has no sentinel for it.
		return errNoKey
	default:
		return fmt.Errorf("the PFX file cannot be read (%w): export it again with a password, and copy it as binary", err)
	}
}
