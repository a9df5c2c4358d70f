package slurm

import "testing"

func TestMembersAreTheNodesWithTheFeature(t *testing.T) {
	r := newRig(t, 38)
	r.answer("nodes", list("nodes", node("up", "idle"), node("dead", "down"), staticNode, `{"name":"own","state":"idle","features":"big"}`))
	members, err := r.Members(t.Context(), "burst")
	must(t, err)
	wantEqual(t, describeAll(members), []string{"up online healthy burst", "dead online failed burst", "static barred healthy burst"})
}
