package credential

import (
	"fmt"

	"github.com/hpcpool/hpcpool/internal/security/permission"
	"github.com/hpcpool/hpcpool/internal/text/textfile"
)

// readRaw is how this package reads every file, so that none escapes the rule for permissions.
func readRaw(path string, limit int64, level permission.Level) ([]byte, error) {
	if err := permission.Check(path, level); err != nil {
		return nil, err
	}
	return textfile.ReadRaw(path, limit)
}

func readText(path string, limit int64, level permission.Level) ([]byte, error) {
	raw, err := readRaw(path, limit, level)
	if err != nil {
		return nil, err
	}
	text, err := textfile.Decode(raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}
