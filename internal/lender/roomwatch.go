package lender

import (
	"slices"

	"github.com/hpcpool/hpcpool/grow"
)

// RoomWatch keeps what the core has asked and been told of the lender's room, during one connection.
type RoomWatch struct {
	names []string
	told  []grow.Room
	// owed is set even if the room is as last told, since the core forgets that of a pool which it stops watching.
	owed bool
}

// Set takes a plan's WatchRoom.
func (w *RoomWatch) Set(names []string) {
	if !slices.Equal(names, w.names) {
		w.names, w.owed = names, len(names) > 0
	}
}

// IsOn reports whether any pool is watched.
func (w *RoomWatch) IsOn() bool { return len(w.names) > 0 }

// IsOwed reports whether the core has asked for a room that it has not been told.
func (w *RoomWatch) IsOwed() bool { return w.owed }

// Tell counts the room of those of the pools that are watched, and reports it if it is news.
func (w *RoomWatch) Tell(pools []grow.Pool, count func(*grow.Pool) grow.Room, report func(grow.LenderEvent)) {
	var rooms []grow.Room
	for i := range pools {
		if slices.Contains(w.names, pools[i].Name) {
			rooms = append(rooms, count(&pools[i]))
		}
	}
	if w.owed || !slices.Equal(rooms, w.told) {
		w.told, w.owed = rooms, false
		report(grow.RoomChanged{Pools: rooms})
	}
}
