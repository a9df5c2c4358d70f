// Package credential reads certificates, thumbprints and secrets in the forms
// in which operators paste and save them. No error quotes a secret.
package credential

import (
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

const (
	thumbprintMend = `copy the Thumbprint that "Get-ChildItem Cert:\LocalMachine\My" shows`
	quotes         = "\"'‘’“”„"
)

// opensslLabel starts the output of "openssl x509 -fingerprint".
var opensslLabel = regexp.MustCompile(`(?i)^sha-?(1|256|2-256)\s*fingerprint\s*=`)

// ParseThumbprint returns a SHA-1 thumbprint as 40 upper-case hex digits.
func ParseThumbprint(text string) (string, error) {
	digits, err := hexDigits(text)
	switch {
	case err != nil || len(digits) == 2*sha1.Size:
		return digits, err
	case len(digits) == 2*sha256.Size:
		return "", fmt.Errorf("this is a SHA-256 fingerprint, but a thumbprint is SHA-1 (40 hex digits): %s", thumbprintMend)
	}
	return "", fmt.Errorf("a thumbprint has 40 hex digits, not %d: %s", len(digits), thumbprintMend)
}

// ParsePin returns a SHA-1 or SHA-256 certificate fingerprint as upper-case hex digits.
func ParsePin(text string) (string, error) {
	digits, err := hexDigits(text)
	if err == nil && len(digits) != 2*sha1.Size && len(digits) != 2*sha256.Size {
		return "", fmt.Errorf("a pin has 40 hex digits (SHA-1) or 64 (SHA-256), not %d: %s", len(digits), thumbprintMend)
	}
	return digits, err
}

func hexDigits(text string) (string, error) {
	// A console shows the certificate dialog's leading mark as "?".
	text = strings.TrimLeftFunc(text, func(r rune) bool { return r == '?' || isWrapping(r) })
	text = strings.TrimRightFunc(text, isWrapping)
	text = opensslLabel.ReplaceAllString(text, "")

	var digits strings.Builder
	for _, r := range text {
		switch {
		case strings.ContainsRune("0123456789abcdefABCDEF", r):
			digits.WriteRune(unicode.ToUpper(r))
		case r == ':' || unicode.Is(unicode.Pd, r) || isInvisible(r):
		default:
			return "", fmt.Errorf("%q, after %d digits, is not a hex digit: %s", r, digits.Len(), thumbprintMend)
		}
	}
	return digits.String(), nil
}

func isWrapping(r rune) bool { return isInvisible(r) || strings.ContainsRune(quotes, r) }

// isInvisible covers spaces of every width, direction marks and byte order marks.
func isInvisible(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }
