package hpcclient

import "testing"

func TestLicensesGoToAsManyJobsAsTheyAllow(t *testing.T) {
	for request, want := range map[string]int{
		"solver": 3, "solver:2": 1, "solver*2": 1, "solver,solver": 1, "solver,mesher@db:2": 2, "solver|mesher@db": 7, "spent": 0, "unlisted": 10,
	} {
		free := Licenses{"solver": 3, "mesher@db": 4, "spent": 0}
		if got := free.Take(request, 10); got != want {
			t.Errorf("%s went to %d jobs, want %d", request, got, want)
		}
		if again := free.Take(request, 10); again != 0 && request != "unlisted" {
			t.Errorf("%s went to %d more jobs", request, again)
		}
	}
}
