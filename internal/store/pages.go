package store

import (
	"bytes"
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
	_, err := w.checkTree(current.root)
	return err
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

// checkTree returns the first key under a page.
func (w pageWalk) checkTree(id uint64) (first []byte, err error) {
	page, err := w.visit(id)
	if err != nil {
		return nil, err
	}
	return w.checkElements(id, page)
}

// checkElements takes a whole page, or a small bucket's page that lies inside page id.
func (w pageWalk) checkElements(id uint64, page []byte) (first []byte, err error) {
	kind, count := native.Uint16(page[8:]), int(native.Uint16(page[10:]))
	if known := kind == leafPage || kind == branchPage && count > 0; !known || pageHeaderSize+count*elementSize > len(page) {
		return nil, malformedPage(id)
	}
	check := w.checkLeafElement
	if kind == branchPage {
		check = w.checkBranchElement
	}
	for i := range count {
		key, err := check(id, page[pageHeaderSize+i*elementSize:])
		if err != nil {
			return nil, err
		}
		if i == 0 {
			first = key
		}
	}
	return first, nil
}

// checkBranchElement reads: key offset 4, key size 4, child page 8.
func (w pageWalk) checkBranchElement(id uint64, element []byte) (key []byte, err error) {
	start := uint64(native.Uint32(element))
	end := start + uint64(native.Uint32(element[4:]))
	if end > uint64(len(element)) {
		return nil, malformedPage(id)
	}
	key, err = w.checkTree(native.Uint64(element[8:]))
	// A key that is wrong but in order reads well, and then the next write links the child twice.
	if err == nil && !bytes.Equal(key, element[start:end]) {
		return nil, malformedPage(id)
	}
	return key, err
}

// checkLeafElement reads: flags 4, key offset 4, key size 4, value size 4.
func (w pageWalk) checkLeafElement(id uint64, element []byte) (key []byte, err error) {
	start := uint64(native.Uint32(element[4:]))
	middle := start + uint64(native.Uint32(element[8:]))
	end := middle + uint64(native.Uint32(element[12:]))
	if end > uint64(len(element)) {
		return nil, malformedPage(id)
	}
	switch value := element[middle:end]; {
	case native.Uint32(element)&bucketFlag == 0:
	case len(value) >= bucketHeaderSize && native.Uint64(value) != 0:
		_, err = w.checkTree(native.Uint64(value))
	case len(value) >= bucketHeaderSize+pageHeaderSize && native.Uint16(value[bucketHeaderSize+8:]) == leafPage:
		_, err = w.checkElements(id, value[bucketHeaderSize:])
	default:
		err = malformedPage(id)
	}
	return element[start:middle], err
}

func malformedPage(id uint64) error { return fmt.Errorf("page %d is malformed", id) }
