package master

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/hpcpool/hpcpool/internal/lab/world"
)

type framework struct {
	id            string
	info          frameworkInfo
	principal     string
	stream        *stream // nil while disconnected
	subscriptions int
	failover      *world.Timer
	removed       bool
	forgotten     bool // by a restart, until it or one of its agents returns

	suppressed map[string]bool
	filters    map[*agent][]filter
	inverse    map[*agent]*inverseOffer
	tasks      map[string]*task
}

func (i frameworkInfo) can(name string) bool {
	return slices.Contains(i.Capabilities, capability{name})
}

func (i frameworkInfo) roles() []string {
	switch {
	case i.can("MULTI_ROLE"):
		return i.Roles
	case i.Role != nil:
		return []string{*i.Role}
	}
	return []string{"*"}
}

func (i frameworkInfo) failoverTimeout() time.Duration {
	const century = 100 * 365 * 24 * 3600 // keeps the product within a Duration
	return time.Duration(min(float64(i.FailoverTimeout), century) * float64(time.Second))
}

// problem is the master's objection to the framework's roles, if it has one.
func (c *subscribeCall) problem() string {
	multiRole, field := c.Info.can("MULTI_ROLE"), "'FrameworkInfo.role' is not a valid role"
	switch {
	case multiRole && c.Info.Role != nil:
		return "'FrameworkInfo.role' must not be set when the framework is MULTI_ROLE capable"
	case !multiRole && len(c.Info.Roles) > 0:
		return "'FrameworkInfo.roles' must not be set when the framework is not MULTI_ROLE capable"
	case multiRole:
		field = "'FrameworkInfo.roles' contains invalid role"
	}
	roles := c.Info.roles()
	for i, role := range roles {
		switch {
		case role == "":
			return field + ": Role names cannot be the empty string"
		case strings.ContainsFunc(role, unicode.IsSpace):
			return fmt.Sprintf("%s: Role component '%s' is invalid because it contains backspace or whitespace", field, role)
		case slices.Contains(roles[:i], role):
			return fmt.Sprintf("'FrameworkInfo.roles' contains duplicate items: { %s }", role)
		}
	}
	for _, role := range c.SuppressedRoles {
		if !slices.Contains(roles, role) {
			return fmt.Sprintf("Suppressed roles { %s } are not contained in the set of roles", role)
		}
	}
	return ""
}

// subscribe always gives a stream: a refusal is an ERROR event on it.
func (m *Master) subscribe(c *subscribeCall, login string) *stream {
	s := &stream{id: world.NewUUID().String()}
	principal := *cmp.Or(c.Info.Principal, &login)
	f := m.frameworksByID[c.Info.ID.text()]
	switch problem := c.problem(); {
	case problem != "":
		s.fail(problem)
	case slices.ContainsFunc(c.Info.Roles, func(role string) bool { return slices.Contains(m.refusedRoles, role) }):
		s.fail(fmt.Sprintf("Not authorized to register framework %s with roles { %s }", c.Info.ID.text(), strings.Join(c.Info.Roles, ", ")))
	case f == nil:
		m.attach(m.addFramework(c.Info, principal), c, s)
	case f.removed:
		s.fail("Framework has been removed")
	case f.principal != principal:
		s.fail("Changing framework's principal is not allowed.")
	default:
		m.attach(f, c, s)
	}
	return s
}

func (m *Master) addFramework(info frameworkInfo, principal string) *framework {
	f := &framework{
		id: info.ID.text(), info: info, principal: principal,
		filters: map[*agent][]filter{}, inverse: map[*agent]*inverseOffer{}, tasks: map[string]*task{},
	}
	if f.id == "" {
		f.id = fmt.Sprintf("%s-%04d", m.id, m.nextFramework)
		m.nextFramework++
	}
	m.frameworks = append(m.frameworks, f)
	m.frameworksByID[f.id] = f
	return f
}

func (f *framework) configure(c *subscribeCall) {
	info := c.Info
	info.User, info.Checkpoint = f.info.User, f.info.Checkpoint
	f.info = info
	f.suppressed = map[string]bool{}
	for _, role := range c.SuppressedRoles {
		f.suppressed[role] = true
	}
}

func (m *Master) attach(f *framework, c *subscribeCall, s *stream) {
	replaced := f.stream != nil
	if replaced {
		f.stream.fail("Framework failed over")
		m.voidOffers(f)
	}
	f.configure(c)
	f.failover.Stop()
	f.stream, s.framework, f.forgotten = s, f, false
	f.subscriptions++
	s.send("SUBSCRIBED", subscribedEvent{id{f.id}, world.Double(m.config.HeartbeatInterval.Seconds()), m.info()})
	m.heartbeat(s)
	if !replaced {
		m.allocate()
	}
	for _, t := range f.tasksInOrder() {
		m.sendUpdate(t, firstRetry)
	}
}

func (m *Master) heartbeat(s *stream) {
	if s.ending == open {
		s.send("HEARTBEAT", nil)
		m.world.After(m.config.HeartbeatInterval, func() { m.heartbeat(s) })
	}
}

func (m *Master) info() masterInfo {
	at := m.config.Address
	ip := at.Addr().As16()
	host := at.Addr().String()
	return masterInfo{
		ID: m.id, IP: binary.LittleEndian.Uint32(ip[12:]), Port: at.Port(), PID: "master@" + at.String(),
		Hostname: host, Version: version, Address: address{host, host, at.Port()},
		Capabilities: capabilities("AGENT_UPDATE", "AGENT_DRAINING", "QUOTA_V2"),
	}
}

// detach ends the framework's stream, and with it its offers and filters.
func (m *Master) detach(f *framework, how ending) {
	if f.stream != nil {
		f.stream.ending = how
		f.stream = nil
		m.voidOffers(f)
		clear(f.filters)
	}
}

// connectionLost starts the failover timeout if s is still its framework's stream.
func (m *Master) connectionLost(s *stream) {
	if f := s.framework; f != nil && f.stream == s {
		m.detach(f, cutOff)
		f.failover = m.world.After(f.info.failoverTimeout(), func() { m.removeFramework(f) })
	}
}

func (m *Master) teardown(f *framework) {
	for _, t := range f.tasksInOrder() {
		m.judgeKill(t, "TEARDOWN")
	}
	m.removeFramework(f)
}

// removeFramework ends its tasks; those on absent agents end when these return.
func (m *Master) removeFramework(f *framework) {
	m.detach(f, finished)
	f.failover.Stop()
	f.removed = true
	for _, t := range f.tasksInOrder() {
		if t.agent.link == connected {
			m.discard(t, taskKilled)
		}
	}
}

func (f *framework) tasksInOrder() []*task {
	return slices.SortedFunc(maps.Values(f.tasks), func(a, b *task) int { return a.serial - b.serial })
}

// lostOr gives the precise state only to a framework that understands it.
func (f *framework) lostOr(precise TaskState) TaskState {
	if f.info.can("PARTITION_AWARE") {
		return precise
	}
	return taskLost
}

func (f *framework) update(s status) { f.stream.send("UPDATE", member("status", s)) }
