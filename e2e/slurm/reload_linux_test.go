package slurm

import (
	"os"
	"syscall"
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab/slurmlab"
)

func TestSlurmStartsAPoolThatAReloadAdds(t *testing.T) {
	withSlurm(t, func(s *site) {
		mesos := s.startMesos()
		const path = slurmlab.Dir + "/site.yaml"
		s.must(os.WriteFile(path, []byte("pools: [{name: burst}]"), 0o600))
		possible := s.submit("echo ran", "--partition=late")
		s.submit("true", "--partition=late", "--nodes=3", "--tmp=10")
		p := s.configured("run", "--config", path)
		p.WaitLine("unserved-demand")

		s.must(os.WriteFile(path, []byte("pools: [{name: burst}, {name: late, partition: late}]"), 0o600))
		p.Signal(syscall.SIGHUP)
		s.awaitJob(possible, "COMPLETED")
		s.wantOutput(possible, "ran")
		s.awaitExplanation("because it is asking for temporary disk")
		if launches := s.awaitEmpty(mesos); launches != 1 {
			s.t.Errorf("%d machines were borrowed, want 1 for the one job that can start", launches)
		}
	}, "NodeName=shape[1-3] CPUs=2 TmpDisk=100 Feature=burst,late State=FUTURE", "NodeSet=borrowed Feature=burst", "NodeSet=later Feature=late",
		"PartitionName=burst Nodes=borrowed Default=YES", "PartitionName=late Nodes=later")
}
