package slurm

import (
	"fmt"
	"testing"

	"github.com/hpcpool/hpcpool/hpcclient"
)

func TestTheListOfLicensesTellsBetterThanAJobsReason(t *testing.T) {
	r := newRig(t, 42)
	r.answer("licenses", list("licenses", `{"LicenseName":"solver","Total":5,"Free":3}`))
	r.answer("jobs", list("jobs", job(1, `"licenses":"solver:2","state_reason":"Licenses"`)))
	want := oneCore(1)
	want.Licenses = "solver:2"
	wantEqual(t, r.demand()["burst"], hpcclient.Demand{Jobs: shapes{want}, Licenses: hpcclient.Licenses{"solver": 3}})

	r.answer("licenses", status(500, "no"))
	wantEqual(t, r.demand()["burst"].Ignored, ignored{because(unlicensed, 1)})
}

func TestAJobOfAReservationUnderWayIsDemandForItsBorrowedNodes(t *testing.T) {
	r := newRig(t, 42)
	reservation := func(name, nodes, flag string, start int64) string {
		return fmt.Sprintf(`{"name":%q,"node_list":%q,"flags":[%q],"start_time":%d,"end_time":%d}`, name, nodes, flag, recordedAt.Unix()+start, recordedAt.Unix()+600)
	}
	r.answer("nodes", list("nodes", node("n1", "down"), staticNode))
	r.answer("reservations", list("reservations", reservation("now", "n1,static", "", -60), reservation("later", "n1", "", 60),
		reservation("theirs", "static", "", -60), reservation("all", "static", "PART_NODES", -60)))
	r.answer("jobs", list("jobs", job(1, `"resv_name":"now","state_reason":"Reservation"`), job(2, `"resv_name":"later"`),
		job(3, `"resv_name":"theirs"`), job(4, `"resv_name":"all"`)))
	confined := oneCore(1)
	confined.Required = "n1"
	wantEqual(t, r.demand()["burst"], hpcclient.Demand{Jobs: shapes{confined, oneCore(1)}, Ignored: ignored{because(reserved, 2)}})
}

func TestAJobNamesTheOtherServedPartitionsThatCouldStartIt(t *testing.T) {
	r := newRig(t, 42)
	r.config.Partitions = map[string][]string{"shut": nil, "burst": {"ib"}, "plain": nil, "spill": {"ib"}, "more": {"ib"}}
	r.answer("partitions", list("partitions", `{"name":"shut","state":"DOWN"}`))
	r.answer("jobs", list("jobs", job(1, `"partition":"main,shut,burst,plain,Spill,more","features":"ib"`)))
	want := oneCore(1)
	want.Elsewhere = "spill,more"
	wantEqual(t, r.demand(), map[string]hpcclient.Demand{"burst": {Jobs: shapes{want}}})
}

func TestAJobThatNamesNodesIsDemandIfTheyAreAllBorrowedOnes(t *testing.T) {
	r := newRig(t, 42)
	r.answer("nodes", list("nodes", node("n1", "idle"), node("n2", "down"), staticNode))
	r.answer("jobs", list("jobs",
		job(1, `"required_nodes":"n[1-2]"`), job(2, `"excluded_nodes":"n[1-2],static"`),
		job(3, `"required_nodes":"n1,static"`), job(4, `"required_nodes":"n1","node_count":2`)))
	avoiding := oneCore(1)
	avoiding.Excluded = "n1,n2,static"
	wantEqual(t, r.demand()["burst"], hpcclient.Demand{
		Jobs: shapes{
			{Count: 1, Cores: 2, Nodes: 2, MaxNodes: 2, CoresPerNode: 1, Required: "n1,n2"}, avoiding,
			{Count: 1, Cores: 1, Nodes: 1, MaxNodes: 1, CoresPerNode: 1, Required: "n1"}, {Count: 1, Cores: 1, Nodes: 1, MaxNodes: 1, CoresPerNode: 1, Excluded: "n1"},
		},
		Ignored: ignored{because(namesNodes, 1)},
	})
}

func TestRemarksAreOnTheFirstJobOfAFewShapes(t *testing.T) {
	r := newRig(t, 42)
	r.answer("jobs", list("jobs", job(1, ""), job(2, ""), job(3, `"excluded_nodes":"n\u001b1"`), job(4, `"cpus":2`), job(5, `"cpus":3`)))
	demand, err := r.Demand(t.Context())
	must(t, err)
	wantEqual(t, demand["burst"].Remarks, []string{
		"job 1 waits with the reason Resources", "job 3 waits with the reason Resources, and excludes `n 1`", "job 4 waits with the reason Resources",
	})
}

func TestAJobIsDemandWhereverOneOfItsReservationsLetsItRun(t *testing.T) {
	reservation := func(name, nodes, flag string, start int64) string {
		return fmt.Sprintf(`{"name":%q,"node_list":%q,"flags":[%q],"start_time":%d,"end_time":%d}`, name, nodes, flag, theirs(start), theirs(600))
	}
	const nowhere, anywhere = "-", ""
	for names, required := range map[string]string{
		"licenses": anywhere, "laterLicenses": nowhere, "flexible": anywhere, "emptyPartition": anywhere, "empty": nowhere,
		"theirs,one": "n1", "one,both": "n1,n2", "one,licenses": anywhere, "theirs,laterLicenses": nowhere,
	} {
		t.Run(names, func(t *testing.T) {
			r := newRig(t, 42)
			r.answer("nodes", list("nodes", node("n1", "down"), node("n2", "down"), staticNode))
			r.answer("reservations", list("reservations",
				reservation("licenses", "", "ANY_NODES", -60), reservation("laterLicenses", "", "ANY_NODES", 60), reservation("flexible", "static", "FLEX", 60),
				reservation("emptyPartition", "", "PART_NODES", -60), reservation("empty", "", "", -60),
				reservation("theirs", "static", "", -60), reservation("one", "n1", "", -60), reservation("both", "n[1-2]", "", -60)))
			r.answer("jobs", list("jobs", job(1, fmt.Sprintf(`"resv_name":%q`, names))))
			want := hpcclient.Demand{Ignored: ignored{because(reserved, 1)}}
			if required != nowhere {
				want = hpcclient.Demand{Jobs: shapes{oneCore(1)}}
				want.Jobs[0].Required = required
			}
			wantEqual(t, r.demand()["burst"], want)
		})
	}
}
