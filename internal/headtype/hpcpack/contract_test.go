package hpcpack

import (
	"crypto/tls"
	"net/http"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/hpcclient/hpcpack"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/lab/head"
	"github.com/hpcpool/hpcpool/internal/security/trust"
	"github.com/hpcpool/hpcpool/internal/testing/headtest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheContractHoldsWithEveryQuirk(t *testing.T) {
	var all lab.Quirks
	cases := map[string]lab.Quirks{"none": {}}
	for _, name := range lab.QuirkNames() {
		var one lab.Quirks
		must(t, one.Set(name))
		must(t, all.Set(name))
		cases[name] = one
	}
	cases["all"] = all
	for name, quirks := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			quirks.DemandLag = min(quirks.DemandLag, 50*time.Millisecond)
			cluster, err := lab.Start(lab.Options{Quirks: quirks, StepTime: 10 * time.Millisecond})
			must(t, err)
			t.Cleanup(cluster.Close)
			headtest.Run(t, onLab(t, cluster))
			if violations := cluster.Snapshot().Violations; len(violations) > 0 {
				t.Errorf("the lab saw violations: %v", violations)
			}
		})
	}
}

func onLab(t *testing.T, cluster *lab.Lab) headtest.Cluster {
	t.Helper()
	certificate, err := tls.X509KeyPair(cluster.CertificatePEM, cluster.CertificatePEM)
	must(t, err)
	terms := trust.Terms{Certificate: certificate, Pins: []string{cluster.Thumbprint}}
	client, err := hpcpack.New(hpcpack.Config{URLs: []string{cluster.HeadURL}, Terms: terms})
	must(t, err)

	var faults []func() func()
	for _, route := range []head.Route{head.AllRoutes, head.CheckIdle} {
		for _, fault := range []head.Fault{head.ServerError, head.HTMLPage, head.CutOffJSON} {
			faults = append(faults, func() func() { cluster.FailHead(route, fault); return cluster.HealHead })
		}
	}
	return headtest.Cluster{
		Head: client, Hosts: [2]string{"cn1", "cn2"}, Faults: faults,
		Template: windowsTemplate, Group: config.OwnerGroup, DemandKey: hpcclient.DefaultKey,
		Join: func(host string) func() {
			// The node's services run while this request is open.
			request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, cluster.ControlURL+"/hosts/"+host+"/services?cores=4", nil)
			must(t, err)
			request.Header.Set("Content-Type", "application/json")
			response, err := http.DefaultClient.Do(request)
			must(t, err)
			t.Cleanup(func() { response.Body.Close() })
			return func() { cluster.StopServices(host) }
		},
		Submit: func() headtest.Job {
			id := cluster.Submit(lab.Job{Nodes: 1})
			is := func(state head.JobState) func() bool {
				return func() bool { job := cluster.Snapshot().Job(id); return job.State == state && job.Lost == 0 }
			}
			return headtest.Job{Running: is(lab.JobRunning), Succeeded: is(lab.JobFinished), Release: func() { cluster.Finish(id) }}
		},
	}
}
