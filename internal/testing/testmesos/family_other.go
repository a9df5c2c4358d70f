//go:build !linux

package testmesos

// killFamily is never reached: Need skips the test on this system.
func killFamily(int) {}
