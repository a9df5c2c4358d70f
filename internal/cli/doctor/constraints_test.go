package doctor

import (
	"testing"

	"github.com/hpcpool/hpcpool/internal/diagnosis"
	"github.com/hpcpool/hpcpool/internal/lab"
)

func TestAConstraintThatNamesNothingIsReported(t *testing.T) {
	cluster := startLab(t, lab.Options{Agents: lab.Machines("cn", 2, 8, lab.Attribute{Name: "rack", Value: "r1"})})
	report := examine(t, settingsFor(t, cluster, "constraint: ['hostname!=cn02.lab.example|cn99', 'rakc!=r7', 'RACK!=r7']"))
	report.wantCounts(0, 2)
	report.want(diagnosis.OK, "pool-never", "constraint", "cn02.lab.example")
	report.want(diagnosis.Warning, "pool-constraint", "no agent is named cn99")
	report.want(diagnosis.Warning, "pool-constraint", "attribute rakc", "cores", "os", "rack")
}
