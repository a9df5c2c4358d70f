// Package lab is a simulated cluster on loopback: a Mesos master with its agents
// and an HPC Pack head node with a job queue, each speaking its real protocol.
//
// It judges the controller, and so shares no code with it. What a controller
// must never do is caught as it happens and listed in Snapshot.Violations.
//
// Methods that inject faults panic on a host that does not exist, which can only
// be a mistake in a test. Most are those of master.Faults and head.Faults.
package lab

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab/files"
	"github.com/hpcpool/hpcpool/internal/lab/head"
	"github.com/hpcpool/hpcpool/internal/lab/master"
	"github.com/hpcpool/hpcpool/internal/lab/runner"
	"github.com/hpcpool/hpcpool/internal/lab/world"
)

// Options describes a lab. The zero value is a head node with no agents.
type Options struct {
	Agents []Agent

	BootTime  time.Duration // from a task's start until its node contacts the head
	StepTime  time.Duration // of the head's Provisioning, Starting, Draining and Removing; 0 = at once
	DeadAfter time.Duration // from the end of a node's services until the head shows Error; default 1 s
	Linger    time.Duration // how long a node's services outlive its task

	AllocationInterval time.Duration // default 1 s
	HeartbeatInterval  time.Duration // default 15 s

	// Each defaults to 127.0.0.1:0. Anything but loopback is refused.
	MesosAddress, HeadAddress, ControlAddress string

	Principal, Secret string // Mesos demands basic auth if these are set
	NoOperatorAPI     bool
	Quirks            Quirks

	// RunCommands really runs tasks' commands, as this process's user, and no task
	// announces a node to the head by itself. Since whoever reaches the master can
	// then run anything, a missing Principal or Secret is made up: see Lab's.
	RunCommands bool
	NoHead      bool // serve no head node; HeadURL is empty
}

// Lab is a running simulation. Its methods are safe for concurrent use.
type Lab struct {
	MesosURL   string // http://host:port
	HeadURL    string // https://host:port
	ControlURL string // http://host:port

	Principal, Secret string // the login that Mesos demands, if any

	// One self-signed certificate serves the head and logs its clients in.
	Thumbprint     string // SHA-1, in upper-case hex
	CertificatePEM []byte // the certificate, then its key

	mesosFaults
	headFaults

	world  world.World
	master *master.Master
	head   *head.Head
	runner *runner.Runner // nil without Options.RunCommands

	closers    []io.Closer // under the world's lock
	closed     context.Context
	markClosed context.CancelFunc
}

type (
	mesosFaults = master.Faults
	headFaults  = head.Faults
)

// Start brings a lab up. Close it when done.
func Start(options Options) (*Lab, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	if options.RunCommands {
		options.Principal, options.Secret = cmp.Or(options.Principal, "lab"), cmp.Or(options.Secret, rand.Text())
	}
	l := &Lab{Principal: options.Principal, Secret: options.Secret}
	l.closed, l.markClosed = context.WithCancel(context.Background())
	for _, start := range []func(Options) error{l.startHead, l.startMesos, l.startControl} {
		if err := start(options); err != nil {
			l.Close()
			return nil, err
		}
	}
	return l, nil
}

func (o Options) check() error {
	if min(o.BootTime, o.StepTime, o.DeadAfter, o.Linger, o.AllocationInterval, o.HeartbeatInterval, o.Quirks.DemandLag) < 0 {
		return errors.New("the lab's durations cannot be negative")
	}
	if o.Principal == "" && o.Secret != "" {
		return errors.New("the lab has a secret but no principal: give both or neither")
	}
	return nil
}

func (l *Lab) startHead(o Options) error {
	identity, err := newIdentity()
	if err != nil {
		return fmt.Errorf("making the lab's certificate: %w", err)
	}
	l.Thumbprint, l.CertificatePEM = identity.thumbprint, identity.pem
	l.head = head.New(&l.world, head.Config{
		Certificate: identity.Certificate.Certificate[0], StepTime: o.StepTime, DeadAfter: cmp.Or(o.DeadAfter, time.Second), Quirks: o.Quirks,
	})
	l.headFaults = l.head.Faults()
	if o.NoHead {
		return nil
	}
	listener, err := l.listen(o.HeadAddress)
	if err != nil {
		return err
	}
	l.HeadURL = "https://" + listener.Addr().String()
	l.serve(tls.NewListener(listener, identity.serverConfig()), l.head.Handler())
	return nil
}

func (l *Lab) startMesos(o Options) error {
	listener, err := l.listen(o.MesosAddress)
	if err != nil {
		return err
	}
	config := master.Config{
		Address:            listener.Addr().(*net.TCPAddr).AddrPort(),
		AllocationInterval: cmp.Or(o.AllocationInterval, time.Second),
		HeartbeatInterval:  cmp.Or(o.HeartbeatInterval, 15*time.Second),
		NoOperatorAPI:      o.NoOperatorAPI,
	}
	if o.Principal != "" {
		config.Logins = map[string]string{o.Principal: o.Secret}
	}
	agents, err := l.listen("")
	if err != nil {
		return err
	}
	config.AgentAddress = agents.Addr().(*net.TCPAddr).AddrPort()
	if o.RunCommands {
		if l.runner, err = runner.New(&l.world); err != nil {
			return err
		}
		config.Runner = l.runner.Start
	}
	machines := &hosts{world: &l.world, head: l.head, bootTime: o.BootTime, linger: o.Linger}
	l.world.Do(func() { l.master = master.New(&l.world, config, machines) })
	if o.RunCommands {
		// What real commands write is not for this machine's other users.
		l.serve(agents, files.Handler(l.runner.Open, o.Principal, o.Secret))
	} else {
		l.serve(agents, files.Handler(l.master.OpenPlayed, "", ""))
	}
	l.mesosFaults = l.master.Faults()
	for _, agent := range o.Agents {
		if err := l.AddAgent(agent); err != nil {
			return err
		}
	}
	l.MesosURL = "http://" + listener.Addr().String()
	l.serve(listener, l.master)
	return nil
}

func (l *Lab) startControl(o Options) error {
	listener, err := l.listen(o.ControlAddress)
	if err != nil {
		return err
	}
	l.ControlURL = "http://" + listener.Addr().String()
	l.serve(listener, l.controlHandler())
	return nil
}

// Close stops the lab, drops its connections, and kills its commands and
// removes their sandboxes. Snapshot goes on working.
func (l *Lab) Close() {
	l.world.Close()
	l.markClosed()
	var closers []io.Closer
	l.world.View(func() { closers = l.closers })
	for _, closer := range closers {
		_ = closer.Close() // nothing is left to do about a listener that fails to close
	}
	if l.runner != nil {
		l.runner.Close()
	}
}

// Submit queues a job. It starts once all of it fits, on one node or several.
// Submit panics unless the job asks for exactly one kind of unit.
func (l *Lab) Submit(job Job) (id int) {
	if err := job.Check(); err != nil {
		panic("lab: " + err.Error())
	}
	l.world.Do(func() { id = l.head.Submit(job) })
	return id
}

// Finish ends a running job, or cancels a waiting one.
func (l *Lab) Finish(id int) { l.world.Do(func() { l.head.Finish(id) }) }

// JobStatus is far cheaper than a snapshot of a large lab. It is the zero value for an unknown id.
func (l *Lab) JobStatus(id int) (status head.JobStatus) {
	l.world.View(func() { status, _ = l.head.Job(id) })
	return status
}

// MesosCalls counts those of one type, without the cost of a snapshot.
func (l *Lab) MesosCalls(kind string) (calls int) {
	l.world.View(func() { calls = l.master.Calls(kind) })
	return calls
}

// LongestUnread returns the longest time for which a node's status was not asked for, since the last TimeReads.
func (l *Lab) LongestUnread() (longest time.Duration) {
	l.world.View(func() { longest = l.head.LongestUnread() })
	return longest
}

// TimeReads starts LongestUnread afresh.
func (l *Lab) TimeReads() { l.world.Do(l.head.TimeReads) }
