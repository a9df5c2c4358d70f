package hpcpack

import (
	"testing"

	"github.com/hpcpool/hpcpool/hpcclient"
)

func TestMembersAreTheGroupsNodesWithoutTheirRoleGroups(t *testing.T) {
	head := startHead(t, routes{listAllCall: list(
		`{"Name":"CN01","NodeState":"Online","NodeHealth":"OK","Groups":["ComputeNodes","LinuxNodes","MESOS","Render"]}`,
		`{"Name":"OWN01","NodeState":"Online","NodeHealth":"OK","Groups":["ComputeNodes"]}`,
	)})
	members, err := clientFor(head).Members(t.Context(), "Mesos")
	wantSuccess(t, err)
	wantEqual(t, members, []hpcclient.Node{{Name: "CN01", Phase: hpcclient.Online, Health: hpcclient.Healthy, Groups: []string{"MESOS", "Render"}}})
}
