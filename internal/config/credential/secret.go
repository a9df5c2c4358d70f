package credential

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/internal/security/permission"
	"github.com/hpcpool/hpcpool/internal/text/textfile"
)

const secretLimit = 64 << 10

// ReadSecret returns the one line of a file. Spaces are part of the secret.
func ReadSecret(path string) (string, error) {
	text, err := load(path, secretLimit, permission.Secret, textfile.Decode)
	if err != nil {
		return "", err
	}
	lines := slices.DeleteFunc(strings.Split(string(text), "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
	switch len(lines) {
	case 0:
		return "", fmt.Errorf("%s is empty: put the secret on its first line", path)
	case 1:
		return lines[0], nil
	default:
		return "", fmt.Errorf("%s has %d lines of text: it must hold the secret alone, on one line", path, len(lines))
	}
}
