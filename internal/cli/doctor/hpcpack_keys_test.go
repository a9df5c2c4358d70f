package doctor

import (
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/internal/diagnosis"
	"github.com/hpcpool/hpcpool/internal/lab"
)

func TestTheNodesKeyMustNotBeTheLoginOrThePin(t *testing.T) {
	cluster := startLab(t, lab.Options{})
	apart := examine(t, settingsFor(t, cluster, ""))
	apart.want(diagnosis.OK, "separate-login", "is not")
	apart.want(diagnosis.OK, "separate-pin", "is not")

	shared := examine(t, settingsFor(t, cluster, "pools: [{node_group: A}, {node_group: B, ssl_thumbprint: '"+strings.ToLower(cluster.Thumbprint)+"'}]"))
	shared.want(diagnosis.Warning, "separate-login", "--client-cert")
	shared.want(diagnosis.Warning, "separate-pin", "--head-pin")
}
