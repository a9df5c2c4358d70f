package credential

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	sha1Digits   = "A909502DD82AE41433E6F83886B00D4277A32A7B"
	sha256Digits = sha1Digits + "0123456789ABCDEF01234567"
)

func save(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "my file.dat")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "hunter") {
		t.Errorf("got error %v, want one with %q and no secret", err, part)
	}
}

func inPairs(digits, separator string) string {
	var pairs []string
	for i := 0; i < len(digits); i += 2 {
		pairs = append(pairs, digits[i:i+2])
	}
	return strings.Join(pairs, separator)
}

func pastedForms(digits string) []string {
	dialog := inPairs(strings.ToLower(digits), " ")
	return []string{
		digits, dialog, "\u200e" + dialog, "?" + dialog, `"?` + dialog + `"`, "\uFEFF" + digits + "\r\n", "\u202a" + digits + "\u202c",
		" '" + digits + "' ", "“" + digits + "”", inPairs(digits, ":"), inPairs(digits, "-"), inPairs(digits, "–"), inPairs(digits, "\u00a0"),
		"SHA1 Fingerprint=" + inPairs(digits, ":"), "sha256 Fingerprint=" + inPairs(digits, ":") + "\n",
	}
}

func TestPastedThumbprintsAndPins(t *testing.T) {
	for _, text := range pastedForms(sha1Digits) {
		if got, err := ParseThumbprint(text); err != nil || got != sha1Digits {
			t.Errorf("ParseThumbprint(%q) = %q, %v", text, got, err)
		}
	}
	for _, digits := range []string{sha1Digits, sha256Digits} {
		for _, text := range pastedForms(digits) {
			if got, err := ParsePin(text); err != nil || got != digits {
				t.Errorf("ParsePin(%q) = %q, %v", text, got, err)
			}
		}
	}
}

func TestBadThumbprintsAndPins(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "not 0",
		sha1Digits[1:]:                        "not 39",
		sha1Digits + "00":                     "not 42",
		"A9O" + sha1Digits[3:]:                "'O', after 2 digits",
		sha1Digits[:4] + "?" + sha1Digits[4:]: "'?', after 4 digits",
		"\x1b" + sha1Digits:                   `'\x1b'`,
	} {
		_, err := ParseThumbprint(text)
		wantError(t, err, want)
		_, err = ParsePin(text)
		wantError(t, err, want)
	}
	_, err := ParseThumbprint(sha256Digits)
	wantError(t, err, "this is a SHA-256")
}

func TestReadSecret(t *testing.T) {
	for content, want := range map[string]string{
		"hunter2":                      "hunter2",
		"\uFEFFhunter2\r\n":            "hunter2",
		"\r\nhunter2\r\n \r\n\x1a":     "hunter2",
		" hunter 2 \n":                 " hunter 2 ",
		"\xff\xfe\xe9\x00\r\x00\n\x00": "é",
	} {
		if got, err := ReadSecret(save(t, content)); err != nil || got != want {
			t.Errorf("ReadSecret(%q) = %q, %v; want %q", content, got, err, want)
		}
	}
	for content, want := range map[string]string{
		"\r\n":                          "is empty",
		"user\nhunter2\n":               "2 lines",
		"hunter\xe9":                    "as UTF-8",
		strings.Repeat("hunter", 20000): "limit of 64KB",
	} {
		_, err := ReadSecret(save(t, content))
		wantError(t, err, want)
	}
}
