package world

import (
	"crypto/rand"
	"fmt"
)

// UUID is a random identifier, as both products use them.
type UUID [16]byte

// NewUUID returns a version 4 UUID.
func NewUUID() UUID {
	var u UUID
	_, _ = rand.Read(u[:]) // documented never to fail
	u[6] = u[6]&0x0f | 0x40
	u[8] = u[8]&0x3f | 0x80
	return u
}

func (u UUID) String() string {
	return fmt.Sprintf("%x-%x-%x-%x-%x", u[:4], u[4:6], u[6:8], u[8:10], u[10:])
}
