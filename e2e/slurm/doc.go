// Package slurm tests the built program against real slurmctld, slurmrestd,
// slurmd and munge. Each test runs in namespaces of its own, and needs root.
package slurm
