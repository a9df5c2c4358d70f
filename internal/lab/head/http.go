package head

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"
)

const maxRequestBytes = 4 << 20

// Route is a method and a path below /HpcManager/api/.
type Route string

// The routes that Microsoft's clients use.
const (
	GrowDecision   Route = "POST auto-scale/grow-decision"
	CheckIdle      Route = "POST auto-scale/check-nodes-idle"
	ListNodes      Route = "GET nodes"
	ListStatus     Route = "GET nodes/status"
	ExactStatus    Route = "POST nodes/status/getExact"
	AssignTemplate Route = "POST nodes/assignTemplate"
	BringOnline    Route = "POST nodes/bringOnline"
	TakeOffline    Route = "POST nodes/takeOffline"
	RemoveNodes    Route = "POST nodes/remove"
	ListGroups     Route = "GET node-groups"
	CreateGroup    Route = "POST node-groups"
	AddToGroup     Route = "POST node-groups/{group}"

	// AllRoutes stands for every route in a fault.
	AllRoutes Route = "*"
)

type bodyShape int

const (
	noBody bodyShape = iota
	bareNames
	objectWithNames
	object
)

type endpoint struct {
	route Route
	body  bodyShape
	serve func(request) reply
}

// request has the members of every route's body.
type request struct {
	*http.Request `json:"-"`
	route         Route

	NodeNames    []string `json:"nodeNames"`
	TemplateName string   `json:"templateName"`
	Name         string   `json:"name"`
}

// reply is made under the world's lock and encoded outside it.
type reply struct {
	status int
	body   any
}

func success(body any) reply { return reply{http.StatusOK, body} }

func failure(status int, message string) reply {
	return reply{status, struct{ Message string }{message}}
}

func refusal(format string, args ...any) reply {
	return failure(http.StatusBadRequest, fmt.Sprintf(format, args...))
}

func (r reply) encode() []byte {
	body, _ := json.Marshal(r.body) // bodies hold nothing that JSON cannot express
	return body
}

func (r reply) write(w http.ResponseWriter) { writeJSON(w, r.status, r.encode()) }

// Handler serves the API. Its TLS server must ask for client certificates.
func (h *Head) Handler() http.Handler {
	mux := http.NewServeMux()
	for _, e := range []endpoint{
		{GrowDecision, noBody, h.growDecision},
		{CheckIdle, bareNames, h.checkIdle},
		{ListNodes, noBody, h.listNodes},
		{ListStatus, noBody, h.listStatus},
		{ExactStatus, objectWithNames, h.exactStatus},
		{AssignTemplate, objectWithNames, h.assignTemplate},
		{BringOnline, bareNames, h.bringOnline},
		{TakeOffline, bareNames, h.takeOffline},
		{RemoveNodes, bareNames, h.remove},
		{ListGroups, noBody, h.listGroups},
		{CreateGroup, object, h.createGroup},
		{AddToGroup, bareNames, h.addToGroup},
	} {
		pattern := strings.Replace(string(e.route), " ", " /HpcManager/api/", 1)
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { h.serve(w, r, e) })
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.TLS != nil && r.TLS.Version >= tls.VersionTLS13 && h.Quirks.NoLoginOverTLS13:
			panic(http.ErrAbortHandler)
		case r.TLS == nil || len(r.TLS.PeerCertificates) == 0 || !bytes.Equal(r.TLS.PeerCertificates[0].Raw, h.Certificate):
			failure(http.StatusUnauthorized, "Authorization has been denied for this request.").write(w)
		case r.Method == http.MethodPost && r.Header.Get("Content-Length") == "":
			writePage(w, http.StatusLengthRequired)
		default:
			mux.ServeHTTP(w, r)
		}
	})
}

func (h *Head) serve(w http.ResponseWriter, r *http.Request, e endpoint) {
	req, answer := e.read(w, r)
	fault, present := h.awaitTurn(r.Context(), e.route)
	if !present {
		return
	}
	if answer.status == 0 && fault.reachesHead() {
		h.world.Do(func() { answer = e.serve(req) })
	}
	h.writeReply(w, e.route, answer, fault)
}

// read parses a request, or gives the reply that refuses it.
func (e endpoint) read(w http.ResponseWriter, r *http.Request) (request, reply) {
	req := request{Request: r, route: e.route}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if err != nil {
		return req, failure(http.StatusRequestEntityTooLarge, "Maximum request length exceeded.")
	}
	if e.body == noBody {
		return req, reply{}
	}
	if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType != "application/json" {
		return req, failure(http.StatusUnsupportedMediaType, "The request entity's media type is not supported for this resource.")
	}
	if e.body == bareNames {
		err = json.Unmarshal(body, &req.NodeNames)
	} else {
		err = json.Unmarshal(body, &req)
	}
	if err != nil || e.body != object && len(req.NodeNames) == 0 {
		return req, refusal("The request is invalid.")
	}
	return req, reply{}
}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write(body)
}

func writePage(w http.ResponseWriter, status int) {
	w.Header().Set("Content-Type", "text/html; charset=us-ascii")
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<!DOCTYPE HTML>\r\n<HTML><HEAD><TITLE>%[1]s</TITLE></HEAD>\r\n<BODY><h2>%[1]s</h2></BODY></HTML>\r\n", http.StatusText(status))
}
