package api

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hpcpool/hpcpool/internal/security/permission"
	"github.com/hpcpool/hpcpool/internal/text/textfile"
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
			return "", fmt.Errorf("cannot make the token file: %w", withoutDraft(err, path))
		}
	}
	return ReadToken(path)
}

// CheckTokens refuses a token file that is there and of no use, and two files with the same token.
func CheckTokens(paths []string) error {
	fileOf := map[string]string{}
	for _, path := range paths {
		switch token, err := ReadToken(path); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case fileOf[token] != "":
			return fmt.Errorf("%s and %s hold the same token, so it can only read; delete %[1]s, and the controller makes another", fileOf[token], path)
		default:
			fileOf[token] = path
		}
	}
	return nil
}

// writeToken goes by way of a draft, so that a crash leaves no empty file to stop the next start.
func writeToken(path string) error {
	if err := permission.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	draft := path + "." + rand.Text()
	file, err := permission.Create(draft)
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

// withoutDraft keeps the message the same from one try to the next.
func withoutDraft(err error, path string) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return &fs.PathError{Op: failure.Op, Path: path, Err: failure.Err}
	}
	return err
}

// ReadToken refuses a file that others can open. Its errors quote no content.
func ReadToken(path string) (string, error) { return readToken(path, permission.Check) }

func readToken(path string, check func(string, permission.Level) error) (string, error) {
	var text []byte
	err := check(path, permission.Secret)
	if err == nil {
		text, err = textfile.Read(path, longestTokenFile)
	}
	if err != nil {
		return "", fmt.Errorf("cannot use the token file: %w", err)
	}
	token := strings.TrimSpace(string(text))
	if len(token) < shortestToken || len(token) > longestToken || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fmt.Errorf("%s holds no token, which is one word of %d to %d ASCII characters; delete it, and the controller makes one",
			path, shortestToken, longestToken)
	}
	return token, nil
}
