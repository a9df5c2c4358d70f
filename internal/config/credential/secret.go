package credential

import (
	"fmt"
	"strings"

	"github.com/hpcpool/hpcpool/internal/security/permission"
)

const secretLimit = 64 << 10

// ReadSecret returns the one line of a file. Spaces are part of the secret.
func ReadSecret(path string) (string, error) {
	text, err := readText(path, secretLimit, permission.Secret)
	if err != nil {
		return "", err
	}
	var lines []string
	for line := range strings.SplitSeq(string(text), "\n") {
		if strings.TrimSpace(line) != "" {
			lines = append(lines, line)
		}
	}
	switch len(lines) {
	case 0:
		return "", fmt.Errorf("%s is empty: put the secret on its first line", path)
	case 1:
		return lines[0], nil
	default:
		return "", fmt.Errorf("%s has %d lines of text: it must hold the secret alone, on one line", path, len(lines))
	}
}
