package credential

import (
	"fmt"

	"github.com/hpcpool/hpcpool/internal/security/permission"
	"github.com/hpcpool/hpcpool/internal/text/textfile"
)

// load is how this package reads every file, so that none escapes the rule for permissions.
func load[T any](path string, limit int64, level permission.Level, parse func(raw []byte) (T, error)) (none T, _ error) {
	if err := permission.Check(path, level); err != nil {
		return none, err
	}
	raw, err := textfile.ReadRaw(path, limit)
	if err != nil {
		return none, err
	}
	value, err := parse(raw)
	if err != nil {
		return none, fmt.Errorf("%s: %w", path, err)
	}
	return value, nil
}
