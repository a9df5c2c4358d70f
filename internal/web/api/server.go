package api

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/controller"
	"github.com/hpcpool/hpcpool/internal/lender"
)

// Controller is what the server questions and steers.
type Controller interface {
	Overview(ctx context.Context) (grow.Status, error)
	Describe(ctx context.Context, selection grow.Selection) (grow.Status, error)
	NodeNames(ctx context.Context) ([]string, error)
	Do(ctx context.Context, request func(core *grow.Core, now time.Time) error) error
	AwaitSave(ctx context.Context) error
	Reload() error
	FindJob(ctx context.Context, id string) (hpcclient.JobReport, error)
}

// Options set up a server.
type Options struct {
	Controller Controller
	Version    string
	Lender     lender.Title
	DryRun     bool
	// Token gives the present token, which allows everything. Without one, nothing can be changed.
	Token func() string
	// ReadToken, if set, gives the one that allows only reading.
	ReadToken func() string
	// Refused, if set, is told the address of each caller whose token is wrong.
	Refused func(from string)
	// Record, if set, is given a notice of each change. It must not block.
	Record func(grow.Event)
	// Public says that other machines can connect, so that reading needs the token too.
	Public bool
	// HostName is a name for the loopback address besides localhost.
	HostName string
}

// Server answers the API's requests, and guards those of the handlers that are mounted on it.
type Server struct {
	options Options
	routes  *http.ServeMux
	// methods has those that each pattern takes.
	methods map[string][]string
	cache   *cache
	events  *recentEvents
	nonces  *nonces
}

const (
	longestHeaders = 16 << 10
	longestRequest = 4 << 10
	stopLimit      = 2 * time.Second
)

// NewServer returns a server that is not listening yet.
func NewServer(options Options) *Server {
	if options.Record == nil {
		options.Record = func(grow.Event) {}
	}
	s := &Server{options: options, routes: http.NewServeMux(), methods: map[string][]string{}, cache: newCache(), events: newRecentEvents(), nonces: newNonces()}
	s.routes.Handle("/", endpoint(func(*http.Request) (*body, error) {
		return nil, refuse(UnknownRoute, "there is nothing at this path; try /api/v1/status")
	}))
	s.Mount(endpoint(s.health), "/healthz")
	s.Mount(endpoint(s.readiness), "/readyz")
	s.Mount(endpoint(s.status), "/api/v1/status")
	s.Mount(endpoint(s.events.serve), "/api/v1/events")
	s.Mount(endpoint(s.explanation), "/api/v1/explain")
	handleChange(s, steering.drain)
	handleChange(s, steering.pause)
	handleChange(s, steering.resume)
	handleChange(s, steering.quarantine)
	handleChange(s, steering.unquarantine)
	handleChange(s, steering.recycle)
	s.handleLeases()
	s.handleReclaims()
	s.handle(http.MethodPost, ReloadRequest{}.path(), endpoint(s.reload))
	return s
}

// Mount lets a handler answer GET for the patterns, which are those of [http.ServeMux].
func (s *Server) Mount(handler http.Handler, patterns ...string) {
	for _, pattern := range patterns {
		s.handle(http.MethodGet, pattern, handler)
	}
}

// handle refuses other methods in JSON, where the mux would use text.
func (s *Server) handle(method, pattern string, handler http.Handler) {
	s.routes.Handle(method+" "+pattern, http.MaxBytesHandler(handler, longestRequest))
	if s.methods[pattern] = append(s.methods[pattern], method); len(s.methods[pattern]) > 1 {
		return
	}
	s.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		allowed := strings.Join(s.methods[pattern], ", ")
		w.Header().Set("Allow", allowed)
		sendError(w, r, refuse(WrongMethod, "this path takes %s", allowed))
	})
}

// Observe keeps the events for /api/v1/events. It does not block.
func (s *Server) Observe(events []grow.Event) { s.events.add(events) }

// Serve answers requests until ctx ends, and closes the listener.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler: s, MaxHeaderBytes: longestHeaders, DisableGeneralOptionsHandler: true,
		ReadHeaderTimeout: 5 * time.Second, ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: time.Minute,
		// Every port scan would otherwise leave its failed handshakes on the console.
		ErrorLog: log.New(io.Discard, "", 0),
	}
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(listener) }()
	select {
	case err := <-ended:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopLimit)
	defer cancel()
	// Whoever has not finished by then is cut off.
	_ = server.Shutdown(grace)
	_ = server.Close()
	<-ended
	return nil
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for _, header := range safetyHeaders {
		w.Header().Set(header[0], header[1])
	}
	earned := s.logIn(r)
	if earned == wrongLogin && s.options.Refused != nil {
		s.options.Refused(r.RemoteAddr)
	}
	if refusal := s.admit(r, earned); refusal != nil {
		w.Header().Set(nonceHeader, s.nonces.issue())
		if refusal.Code == Unauthorized && isRead(r) {
			w.Header().Set("WWW-Authenticate", `Basic realm="hpcpool: any user, with the token as the password"`)
		} else if refusal.Code == Unauthorized {
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
		sendError(w, r, refusal)
		return
	}
	if !isRead(r) {
		r = described(r)
	}
	s.routes.ServeHTTP(w, r)
}

// probe answers /healthz and /readyz when all is well.
type probe struct {
	Role Role `json:"role"`
}

func (s *Server) health(*http.Request) (*body, error) {
	err := s.snapshot(question{onlyOverview: true}).err
	if errors.Is(err, controller.ErrNotActive) {
		return encode(probe{Standby}), nil
	}
	return encode(probe{Active}), err
}

func (s *Server) readiness(*http.Request) (*body, error) {
	taken := s.snapshot(question{onlyOverview: true})
	if taken.err != nil {
		return nil, taken.err
	}
	if obstacles := s.statusIn(taken).obstacles(); len(obstacles) > 0 {
		return nil, refuse(NotReady, "%s", strings.Join(obstacles, "; "))
	}
	return encode(probe{Active}), nil
}
