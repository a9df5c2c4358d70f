package slurm

import (
	"testing"

	"github.com/hpcpool/hpcpool/hpcclient"
)

func TestNoMoreJobsCountThanHaveALicense(t *testing.T) {
	const array = `"array_job_id":1,"array_task_string":"1-10",`
	for request, want := range map[string]int{"solver": 3, "solver:2": 1, "solver*2": 1, "solver,mesher@db:2": 2, "solver|mesher@db": 7, "spent": 0, "unlisted": 10} {
		t.Run(request, func(t *testing.T) {
			r := newRig(t, 42)
			r.answer("licenses", list("licenses", `{"LicenseName":"solver","Total":5,"Free":3}`, `{"LicenseName":"mesher@db","Free":4}`, `{"LicenseName":"spent","Free":0}`))
			// The held job comes first, and must not use any up.
			r.answer("jobs", list("jobs", job(1, array+`"licenses":"`+request+`"`), job(2, `"priority":900,"state_reason":"JobHeldUser","licenses":"solver"`)))
			got := 0
			for _, shape := range r.demand()["burst"].Jobs {
				got += shape.Count
			}
			wantEqual(t, got, want)
		})
	}
}

func TestLicensesThatCannotBeReadLimitNothing(t *testing.T) {
	r := newRig(t, 42)
	r.answer("licenses", status(500, "no"))
	r.answer("jobs", list("jobs", job(1, `"licenses":"solver"`)))
	wantEqual(t, r.demand()["burst"], hpcclient.Demand{Jobs: shapes{oneCore(1)}})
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
		Jobs:    shapes{{Count: 1, Cores: 2, Nodes: 2, MaxNodes: 2, CoresPerNode: 1, Required: "n1,n2"}, avoiding},
		Ignored: ignored{because(namesNodes, 2)},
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
