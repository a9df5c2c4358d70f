package doctor

import (
	"context"
	"errors"
	"io/fs"
	"net"

	"github.com/hpcpool/hpcpool/internal/web/api"
)

// checkListener finds what would end a run as it opens its page and API.
func (s site) checkListener(ctx context.Context) (found []Finding) {
	if s.Listen == "" {
		return nil
	}
	if _, err := api.ReadToken(s.TokenFile); err != nil && !errors.Is(err, fs.ErrNotExist) {
		found = append(found, topic{"token-file", s.TokenFile}.fail("%v", err).mend("mend the file, or delete it to have the controller make a new token"))
	}
	// It connects rather than binds, which could turn away a controller that is just starting.
	if conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.Listen); err == nil {
		_ = conn.Close()
		found = append(found, topic{"listen", s.Listen}.warn("a program already listens there").
			mend("nothing if that is this controller; otherwise stop it, or choose another --listen"))
	}
	return found
}
