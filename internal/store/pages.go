package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
)

// The parts of bbolt's file format (version 2) that say where things are.
const (
	pageHeaderSize   = 16 // id 8, kind 2, count 2, overflow 4
	elementSize      = 16
	bucketHeaderSize = 16 // root page 8, sequence 8
	metaSize         = 64
	smallestPage     = 1024

	boltMagic   = 0xED0CDAED
	boltVersion = 2

	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10
	bucketFlag   = 0x01
	// longFreelist in place of a count means that the count is the first element.
	longFreelist = 0xFFFF
)

var native = binary.NativeEndian

type meta struct {
	pageSize, root, freelist, pages, transaction uint64
}

// pageWalk visits each page in use once.
type pageWalk struct {
	meta
	content []byte
	seen    map[uint64]bool
}

// checkPages makes sure that every offset and length in a bbolt file stays
// inside it, and that its pages form a tree. bbolt trusts them, even in its own
// check: one wrong bit can make it loop or allocate without end, which no
// recover can catch.
func checkPages(content []byte) error {
	if len(content) == 0 {
		return errors.New("it is empty")
	}
	current, ok := readMeta(content, 0)
	if !ok {
		return errors.New("it does not begin as a bbolt file does")
	}
	// bbolt would fall back on the other one, and so could silently undo the last save.
	second, ok := readMeta(content, current.pageSize)
	if !ok {
		return errors.New("its second meta page is unreadable")
	}
	if second.transaction > current.transaction {
		current = second
	}
	if current.pages > uint64(len(content))/current.pageSize {
		return errors.New("it is cut short")
	}
	w := pageWalk{current, content, map[uint64]bool{}}
	if err := w.checkFreelist(); err != nil {
		return err
	}
	return w.checkTree(current.root)
}

func readMeta(content []byte, offset uint64) (m meta, ok bool) {
	if uint64(len(content)) < offset+pageHeaderSize+metaSize {
		return m, false
	}
	b := content[offset+pageHeaderSize:]
	m = meta{
		pageSize: uint64(native.Uint32(b[8:])), root: native.Uint64(b[16:]), freelist: native.Uint64(b[32:]),
		pages: native.Uint64(b[40:]), transaction: native.Uint64(b[48:]),
	}
	sum := fnv.New64a()
	sum.Write(b[:56])
	return m, native.Uint32(b) == boltMagic && native.Uint32(b[4:]) == boltVersion &&
		native.Uint64(b[56:]) == sum.Sum64() && m.pageSize >= smallestPage
}

func (w pageWalk) holds(id uint64) bool { return id >= 2 && id < w.pages }

// visit returns a page with those that it overflows into.
func (w pageWalk) visit(id uint64) ([]byte, error) {
	if !w.holds(id) || w.seen[id] {
		return nil, fmt.Errorf("a link to page %d is wrong", id)
	}
	w.seen[id] = true
	page := w.content[id*w.pageSize:]
	overflow := uint64(native.Uint32(page[12:]))
	if native.Uint64(page) != id || !w.holds(id+overflow) {
		return nil, fmt.Errorf("page %d has a bad header", id)
	}
	return page[:(1+overflow)*w.pageSize], nil
}

func (w pageWalk) checkFreelist() error {
	page, err := w.visit(w.freelist)
	if err != nil {
		return err
	}
	bad := errors.New("its list of free pages is malformed")
	count, ids := uint64(native.Uint16(page[10:])), page[pageHeaderSize:]
	if count == longFreelist {
		count, ids = native.Uint64(ids), ids[8:]
	}
	if native.Uint16(page[8:]) != freelistPage || count > uint64(len(ids)/8) {
		return bad
	}
	for i := range count {
		if id := native.Uint64(ids[8*i:]); !w.holds(id) || id == w.freelist {
			return bad
		}
	}
	return nil
}

func (w pageWalk) checkTree(id uint64) error {
	page, err := w.visit(id)
	if err != nil {
		return err
	}
	return w.checkElements(id, page)
}

// checkElements takes a whole page, or a small bucket's page that lies inside page id.
func (w pageWalk) checkElements(id uint64, page []byte) error {
	kind, count := native.Uint16(page[8:]), int(native.Uint16(page[10:]))
	if known := kind == leafPage || kind == branchPage && count > 0; !known || pageHeaderSize+count*elementSize > len(page) {
		return malformedPage(id)
	}
	for i := range count {
		check := w.checkLeafElement
		if kind == branchPage {
			check = w.checkBranchElement
		}
		if err := check(id, page[pageHeaderSize+i*elementSize:]); err != nil {
			return err
		}
	}
	return nil
}

// checkBranchElement reads: key offset 4, key size 4, child page 8.
func (w pageWalk) checkBranchElement(id uint64, element []byte) error {
	if uint64(native.Uint32(element))+uint64(native.Uint32(element[4:])) > uint64(len(element)) {
		return malformedPage(id)
	}
	return w.checkTree(native.Uint64(element[8:]))
}

// checkLeafElement reads: flags 4, key offset 4, key size 4, value size 4.
func (w pageWalk) checkLeafElement(id uint64, element []byte) error {
	start := uint64(native.Uint32(element[4:])) + uint64(native.Uint32(element[8:]))
	end := start + uint64(native.Uint32(element[12:]))
	if end > uint64(len(element)) {
		return malformedPage(id)
	}
	if native.Uint32(element)&bucketFlag == 0 {
		return nil
	}
	bucket := element[start:end]
	if len(bucket) >= bucketHeaderSize && native.Uint64(bucket) != 0 {
		return w.checkTree(native.Uint64(bucket))
	}
	if len(bucket) < bucketHeaderSize+pageHeaderSize || native.Uint16(bucket[bucketHeaderSize+8:]) != leafPage {
		return malformedPage(id)
	}
	return w.checkElements(id, bucket[bucketHeaderSize:])
}

func malformedPage(id uint64) error { return fmt.Errorf("page %d is malformed", id) }
