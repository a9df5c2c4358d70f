package doctor

import (
	"context"
	"net"
	"strings"

	"github.com/hpcpool/hpcpool/internal/diagnosis"
	"github.com/hpcpool/hpcpool/internal/web/api"
)

// checkListener finds what would end a run as it opens its page and API.
func (s site) checkListener(ctx context.Context) (found []diagnosis.Finding) {
	if s.Listen == "" {
		return nil
	}
	if err := api.CheckTokens(s.TokenFiles()); err != nil {
		found = append(found, diagnosis.About("token-file", strings.Join(s.TokenFiles(), ", ")).Fail("%v", err).WithMend("mend the file, or delete it to have the controller make a new token"))
	}
	// It connects rather than binds, which could turn away a controller that is just starting.
	if conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.Listen); err == nil {
		_ = conn.Close()
		found = append(found, diagnosis.About("listen", s.Listen).Warn("a program already listens there").
			WithMend("nothing if that is this controller; otherwise stop it, or choose another --listen"))
	}
	return found
}
