package doctor

import (
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab"
)

func TestTheNodesKeyMustNotBeTheLoginOrThePin(t *testing.T) {
	cluster := startLab(t, lab.Options{})
	apart := examine(t, settingsFor(t, cluster, ""))
	apart.want(OK, "separate-login", "is not")
	apart.want(OK, "separate-pin", "is not")

	shared := examine(t, settingsFor(t, cluster, "pools: [{node_group: A}, {node_group: B, ssl_thumbprint: '"+strings.ToLower(cluster.Thumbprint)+"'}]"))
	shared.want(Warning, "separate-login", "--client-cert")
	shared.want(Warning, "separate-pin", "--head-pin")
}
