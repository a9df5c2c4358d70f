// Package command tests the built program with head commands: the shipped adapters on their
// real queues, and the manual's example.
package command
