// Package files is the files API of the lab's Mesos agents, which all share one address.
package files

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"

	"github.com/hpcpool/hpcpool/internal/lab/master"
)

// maxRead is a real agent's cap of 16 pages.
const maxRead = 64 << 10

var virtualPath = regexp.MustCompile(`^/frameworks/([^/]+)/executors/([^/]+)/runs/latest/(.+)$`)

// Opener opens a file of a task's sandbox, or fails with [master.ErrCutOff].
type Opener func(frameworkID, taskID, name string) (io.ReadSeekCloser, error)

// Handler serves /files/read: with a principal, as agents started with
// --authenticate_http_readonly do. A host that is cut off drops the connection.
func Handler(open Opener, principal, secret string) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /files/read", func(w http.ResponseWriter, request *http.Request) {
		name, password, _ := request.BasicAuth()
		if principal != "" && (name != principal || subtle.ConstantTimeCompare([]byte(password), []byte(secret)) != 1) {
			w.Header().Set("WWW-Authenticate", `Basic realm="mesos-agent-readonly"`)
			http.Error(w, "401 Unauthorized.", http.StatusUnauthorized)
			return
		}
		serveRead(w, request, open)
	})
	return mux
}

func serveRead(w http.ResponseWriter, request *http.Request, open Opener) {
	query := request.URL.Query()
	offset, badOffset := number(query.Get("offset"))
	length, badLength := number(query.Get("length"))
	if err := errors.Join(badOffset, badLength); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	parts := virtualPath.FindStringSubmatch(query.Get("path"))
	if parts == nil {
		w.WriteHeader(http.StatusNotFound)
		return
	}
	file, err := open(parts[1], parts[2], parts[3])
	if errors.Is(err, master.ErrCutOff) {
		panic(http.ErrAbortHandler)
	} else if err != nil {
		w.WriteHeader(http.StatusNotFound)
		return
	}
	defer file.Close()
	if length < 0 || length > maxRead {
		length = maxRead
	}
	var data []byte
	if offset < 0 { // asks for the size
		offset, err = file.Seek(0, io.SeekEnd)
	} else if _, err = file.Seek(offset, io.SeekStart); err == nil {
		data, err = io.ReadAll(io.LimitReader(file, length))
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"data":"%s","offset":%d}`, escape(data), offset)
}

func number(text string) (int64, error) {
	if text == "" {
		return -1, nil
	}
	return strconv.ParseInt(text, 10, 64)
}

// escape makes a JSON string as Mesos does: bytes that are not UTF-8 go out as they are.
func escape(data []byte) []byte {
	escaped := make([]byte, 0, len(data))
	for _, b := range data {
		switch {
		case b == '"' || b == '\\':
			escaped = append(escaped, '\\', b)
		case b == '\n':
			escaped = append(escaped, `\n`...)
		case b < ' ':
			escaped = fmt.Appendf(escaped, `\u%04X`, b)
		default:
			escaped = append(escaped, b)
		}
	}
	return escaped
}
