package sim

import "github.com/hpcpool/hpcpool/grow"

// These are the operator's requests of which the judge must know.

// Force is an operator's forced drain, which invariant 1 allows to end a job.
func (s *Sim) Force(h *Host) error {
	if h.task != nil {
		s.judge.forced[h.task.ID] = true
	}
	defer s.Poke()
	return s.Core.DrainNode(h.Name, true, s.Now)
}

// TearDown is an operator's teardown.
func (s *Sim) TearDown(force bool) {
	for _, task := range s.Machines.Live() {
		s.judge.forced[task.ID] = force
	}
	s.Core.TearDown(force, s.Now)
	s.Poke()
}

// holdsUpTeardown stands in for the live loop's last look at the head, which finds the busy nodes of a lost state.
func (s *Sim) holdsUpTeardown(task *Task) bool {
	entry := task.Host.Entry()
	isUnknown := s.judge.untracked[task.ID] && s.Disk.Nodes[task.Host.NodeName()].TaskID != task.ID
	return isUnknown && !s.judge.forced[task.ID] && entry != nil && entry.usedCores > 0
}

// Reclaim asks for machines back. With force, invariant 1 allows it to end the jobs on that many from the deadline on.
func (s *Sim) Reclaim(request grow.Reclaim) (grow.ReclaimStatus, error) {
	defer s.Poke()
	status, err := s.Core.AddReclaim(request, s.Now)
	for i := 0; i < status.Nodes && status.Force; i++ {
		s.judge.mayForce = append(s.judge.mayForce, status.By)
	}
	return status, err
}

// Lease makes or replaces a lease.
func (s *Sim) Lease(lease grow.Lease) error {
	defer s.Poke()
	err := s.Core.PutLease(lease, s.Now)
	if err == nil {
		s.judge.standing[lease.Pool] += lease.Nodes
	}
	return err
}

// Recycle has a pool's nodes replaced.
func (s *Sim) Recycle(pool string) error {
	defer s.Poke()
	// Even the nodes that are on their way are replaced.
	s.judge.standing[pool] += 1 + len(s.Disk.Nodes)
	return s.Core.Recycle(pool, s.Now)
}
