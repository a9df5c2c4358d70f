// Package slurmlab runs a real Slurm cluster with no nodes, and the machines that
// can become its nodes, in private Linux namespaces. It touches none of the host's
// configuration, and everything in it ends with the process that started it.
//
// It needs root, and a process of its own: see Isolate.
package slurmlab
