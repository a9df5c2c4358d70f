package store

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	json "github.com/go-json-experiment/json/v1"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
)

const (
	headerKey = "header"
	countKey  = "count"
	nodeKind  = "nodes-"
	hostKind  = "hosts-"
	// shardDigits are the values of a key's first hex digit, which picks its shard.
	shardDigits = "0123456789abcdef"

	checksumLength = len("0123abcd ")
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// stored is whatever is written as one value.
type stored interface {
	preamble | storedHeader | storedCount | storedNode | grow.HostRecord
}

// entry is a node or a host to write, or to delete if it has no value.
type entry struct {
	key   string
	value []byte
}

// recordKey is "nodes-3/3fa9…". A hash gives any name a short key that is legal in ZooKeeper.
func recordKey(kind, name string) string {
	// The conversion mends bad UTF-8 as JSON does, so the name that is read back has this key too.
	sum := sha256.Sum256([]byte(string([]rune(name))))
	digits := hex.EncodeToString(sum[:16])
	return kind + digits[:1] + "/" + digits
}

func checksum(text []byte) []byte {
	return fmt.Appendf(nil, "%08x ", crc32.Checksum(text, castagnoli))
}

// encode returns a checksum, a space and JSON.
func encode[T stored](v T) ([]byte, error) {
	text, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	return append(checksum(text), text...), nil
}

func decode[T stored](value []byte) (v T, err error) {
	if len(value) == 0 {
		return v, errors.New("it is missing")
	}
	if len(value) < checksumLength || !bytes.Equal(value[:checksumLength], checksum(value[checksumLength:])) {
		return v, errors.New("its checksum is wrong")
	}
	err = json.Unmarshal(value[checksumLength:], &v)
	return v, err
}

func encodeCount(records int) []byte {
	value, _ := encode(storedCount{records}) // A number always has a JSON form.
	return value
}

func encodeHeader(state grow.State) ([]byte, error) {
	header := storedHeader{preamble{formatVersion, state.LenderID}, state.Principal, make([]grow.PoolRecord, len(state.Pools)), nil, nil, state.LastReclaimID}
	for _, lease := range state.Leases {
		toUTC(&lease.From, &lease.Until)
		header.Leases = append(header.Leases, lease)
	}
	for _, reclaim := range state.Reclaims {
		toUTC(&reclaim.Since, &reclaim.By, &reclaim.Until)
		header.Reclaims = append(header.Reclaims, reclaim)
	}
	for i, pool := range state.Pools {
		toUTC(&pool.PausedUntil, &pool.ToppedUpAt, &pool.NextProbe, &pool.RecycleBefore, &pool.RecycleBatchFrom)
		pool.LastFailure = clip(pool.LastFailure)
		header.Pools[i] = pool
	}
	return encode(header)
}

// encodeChanges returns one entry for each key, in order. A record that is both
// forgotten and changed is kept, as losing one could leak a machine.
func encodeChanges(changes grow.Changes) (header []byte, entries []entry, err error) {
	if header, err = encodeHeader(changes.State); err != nil {
		return nil, nil, fmt.Errorf("the pools: %w", err)
	}
	values := map[string][]byte{}
	for _, name := range changes.ForgottenNodes {
		values[recordKey(nodeKind, name)] = nil
	}
	for _, host := range changes.ForgottenHosts {
		values[recordKey(hostKind, host)] = nil
	}
	for _, node := range changes.Nodes {
		toUTC(&node.Since, &node.BorrowedAt, &node.AdmittedAt, &node.Departure.By, &node.Departure.Due, &node.Departure.OpenUntil)
		if values[recordKey(nodeKind, node.Name)], err = encode(storedNode{node, &node.Departure}); err != nil {
			return nil, nil, fmt.Errorf("node %q: %w", node.Name, err)
		}
	}
	for _, host := range changes.Hosts {
		host.Until, host.Cause = host.Until.UTC(), clip(host.Cause)
		if values[recordKey(hostKind, host.Host)], err = encode(host); err != nil {
			return nil, nil, fmt.Errorf("host %q: %w", host.Host, err)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		entries = append(entries, entry{key, values[key]})
	}
	return header, entries, nil
}

// decodeHeader returns a state without nodes and hosts. Even with an error, it
// has the framework id if that could be read.
func decodeHeader(value []byte) (grow.State, error) {
	found, err := decode[preamble](value)
	if err != nil {
		return grow.State{}, fmt.Errorf("the header: %w", err)
	}
	state := grow.State{LenderID: found.LenderID}
	switch {
	case found.Version > formatVersion:
		return state, newerError(found.Version)
	case found.Version < 1:
		return state, errors.New("the header has no format version")
	}
	header, err := decode[storedHeader](value)
	if err != nil {
		return state, fmt.Errorf("the header: %w", err)
	}
	state.Principal, state.Pools = header.Principal, append(state.Pools, header.Pools...)
	state.Leases, state.Reclaims, state.LastReclaimID = header.Leases, header.Reclaims, header.LastReclaimID
	return state, nil
}

// decodeRecord adds a node or a host to state.
func decodeRecord(state *grow.State, key string, value []byte) error {
	var ownKey string
	switch {
	case strings.HasPrefix(key, nodeKind):
		node, err := decode[storedNode](value)
		if err != nil {
			return fmt.Errorf("record %.60q: %w", key, err)
		}
		ownKey, state.Nodes = recordKey(nodeKind, node.Name), append(state.Nodes, node.upgraded())
	case strings.HasPrefix(key, hostKind):
		host, err := decode[grow.HostRecord](value)
		if err != nil {
			return fmt.Errorf("record %.60q: %w", key, err)
		}
		ownKey, state.Hosts = recordKey(hostKind, host.Host), append(state.Hosts, host)
	}
	if ownKey == "" || key != ownKey {
		return fmt.Errorf("record %.60q is under the wrong key", key)
	}
	return nil
}

func checkCount(state grow.State, value []byte) error {
	count, err := decode[storedCount](value)
	if err != nil {
		return fmt.Errorf("the count of records: %w", err)
	}
	if found := len(state.Nodes) + len(state.Hosts); found != count.Records {
		return fmt.Errorf("it holds %d records instead of %d", found, count.Records)
	}
	return nil
}

func sortRecords(state grow.State) {
	slices.SortFunc(state.Nodes, func(a, b heartbeat.Record) int {
		return cmp.Or(a.BorrowedAt.Compare(b.BorrowedAt), cmp.Compare(a.Name, b.Name))
	})
	slices.SortFunc(state.Hosts, func(a, b grow.HostRecord) int { return cmp.Compare(a.Host, b.Host) })
}
