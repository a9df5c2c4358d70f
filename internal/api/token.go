package api

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hpcpool/hpcpool/internal/textfile"
)

const (
	shortestToken    = 16
	longestToken     = 512
	longestTokenFile = 4 << 10
)

// EnsureToken reads the token file, which it makes if there is none.
func EnsureToken(path string) (string, error) {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		if err := writeToken(path); err != nil {
			return "", fmt.Errorf("cannot make the token file: %w; name another place with --token-file", err)
		}
	}
	return ReadToken(path)
}

// writeToken goes by way of a draft, so that a crash leaves no empty file to stop the next start.
func writeToken(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft := path + "." + rand.Text()
	file, err := createPrivate(draft)
	if err != nil {
		return err
	}
	defer os.Remove(draft)
	_, err = file.WriteString(rand.Text() + "\n")
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// ReadToken refuses a file that others can open. Its errors quote no content.
func ReadToken(path string) (string, error) {
	text, err := textfile.Read(path, longestTokenFile)
	if err == nil {
		err = checkPrivate(path)
	}
	if err != nil {
		return "", fmt.Errorf("cannot use the token file: %w", err)
	}
	token := strings.TrimSpace(string(text))
	if len(token) < shortestToken || len(token) > longestToken || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fmt.Errorf("%s holds no token, which is one word of %d to %d ASCII characters; delete it, and the controller makes one when it starts",
			path, shortestToken, longestToken)
	}
	return token, nil
}
