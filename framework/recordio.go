package framework

import (
	"bufio"
	"errors"
	"fmt"
	"io"
)

const (
	// maxRecordSize admits one event that offers 100,000 agents at 2.5 KiB
	// each. An offer is typically a little over 1 KiB.
	maxRecordSize = 256 << 20
	// maxLengthDigits is the length of the largest uint64, and stops endless zeros.
	maxLengthDigits = 20
)

var (
	errNotRecordIO    = errors.New("the reply is not a Mesos event stream: check that the address is a master's, and that no proxy rewrites it")
	errRecordTooLarge = fmt.Errorf("an event is over the limit of %d MiB", maxRecordSize>>20)
)

// readRecord reads one RecordIO record: a decimal length, a newline, and that
// many bytes. It returns io.EOF only between records.
func readRecord(stream *bufio.Reader) ([]byte, error) {
	length, err := readRecordLength(stream)
	if err != nil {
		return nil, err
	}
	// The record grows with the bytes that arrive, so a false length costs little.
	var record []byte
	for have := 0; have < int(length); have = len(record) {
		record = append(record, make([]byte, min(int(length)-have, max(3*have, stream.Size())))...)
		if _, err := io.ReadFull(stream, record[have:]); err != nil {
			return nil, midRecord(err)
		}
	}
	return record, nil
}

func readRecordLength(stream *bufio.Reader) (int64, error) {
	var length int64
	for digits := range maxLengthDigits + 1 {
		char, err := stream.ReadByte()
		switch {
		case err != nil && digits == 0:
			return 0, err
		case err != nil:
			return 0, midRecord(err)
		case char == '\n' && digits > 0:
			return length, nil
		case char < '0' || char > '9':
			return 0, errNotRecordIO
		}
		if length = length*10 + int64(char-'0'); length > maxRecordSize {
			return 0, errRecordTooLarge
		}
	}
	return 0, errNotRecordIO
}

func midRecord(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
