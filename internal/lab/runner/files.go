package runner

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
)

// maxRead is a real agent's cap of 16 pages.
const maxRead = 64 << 10

var virtualPath = regexp.MustCompile(`^/frameworks/([^/]+)/executors/([^/]+)/runs/latest/(.+)$`)

// Files serves /files/read for all agents, as those started with
// --authenticate_http_readonly do. A host that is cut off drops the connection.
func (r *Runner) Files(principal, secret string) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /files/read", func(w http.ResponseWriter, request *http.Request) {
		name, password, _ := request.BasicAuth()
		if name != principal || subtle.ConstantTimeCompare([]byte(password), []byte(secret)) != 1 {
			w.Header().Set("WWW-Authenticate", `Basic realm="mesos-agent-readonly"`)
			http.Error(w, "401 Unauthorized.", http.StatusUnauthorized)
			return
		}
		r.serveRead(w, request)
	})
	return mux
}

func (r *Runner) serveRead(w http.ResponseWriter, request *http.Request) {
	query := request.URL.Query()
	offset, badOffset := number(query.Get("offset"))
	length, badLength := number(query.Get("length"))
	if err := errors.Join(badOffset, badLength); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	file, err := r.openFile(query.Get("path"))
	if err != nil {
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
	} else {
		data, err = io.ReadAll(io.NewSectionReader(file, offset, length))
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

func (r *Runner) openFile(path string) (*os.File, error) {
	parts := virtualPath.FindStringSubmatch(path)
	if parts == nil {
		return nil, os.ErrNotExist
	}
	var p *process
	var cutOff bool
	r.world.View(func() {
		p = r.latest[taskKey{parts[1], parts[2]}]
		cutOff = p != nil && p.launch.CutOff()
	})
	switch {
	case p == nil:
		return nil, os.ErrNotExist
	case cutOff:
		panic(http.ErrAbortHandler)
	}
	return os.OpenInRoot(p.sandbox, parts[3])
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
