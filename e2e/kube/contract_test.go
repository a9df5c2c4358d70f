//go:build linux

package kube

import (
	"sync"
	"testing"

	"github.com/spf13/pflag"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/config"
	_ "github.com/hpcpool/hpcpool/internal/daemon" // Registers the lenders.
	"github.com/hpcpool/hpcpool/internal/testing/lendertest"
	"github.com/hpcpool/hpcpool/internal/testing/testkube"
)

func keepsTheContract(t *testing.T, c *testkube.Cluster) {
	t.Helper()
	// Each part is promised a cluster of one node, so they take turns.
	var turn sync.Mutex
	lendertest.Run(t, func(t *testing.T) lendertest.Cluster {
		t.Helper()
		turn.Lock()
		t.Cleanup(turn.Unlock)
		r := newRig(t, c)
		node := r.addNode("a")
		t.Cleanup(func() {
			r.remove(podsPath + atOnce)
			r.remove(nodesPath + "/" + node)
		})

		flags := pflag.NewFlagSet("run", pflag.ContinueOnError)
		source := config.AddFlags(flags)
		r.must(flags.Parse(r.flags))
		settings, err := source.Load(nil)
		r.must(err)
		pool := settings.Policy.Pools[0]
		return lendertest.Cluster{
			Config: settings.Lender, Want: grow.Want{Pool: pool.Name, Role: pool.Role}, Host: node, Cores: madeUpCores, Interrupt: r.proxy.expireWatches,
		}
	})
}
