package framework

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"time"
)

const (
	// maxAgentsReply admits 20,000 agents at over 13 KiB each. One is typically 2 KiB.
	maxAgentsReply = 256 << 20
	agentsTimeout  = time.Minute
)

var errAgentsTimeout = fmt.Errorf("no list of agents within %s", agentsTimeout)

// Agent is a machine that is registered with the master.
type Agent struct {
	ID, Host         string
	Active           bool // connected, and neither deactivated nor draining
	Attributes       []Attribute
	Total, Allocated Resources
}

type wireAgent struct {
	Info struct {
		ID         wireID          `json:"id"`
		Hostname   string          `json:"hostname"`
		Attributes []wireAttribute `json:"attributes"`
	} `json:"agent_info"`
	Active      bool       `json:"active"`
	Deactivated bool       `json:"deactivated"`
	Total       []resource `json:"total_resources"`
	Allocated   []resource `json:"allocated_resources"`
}

func (w wireAgent) agent() Agent {
	return Agent{
		ID: w.Info.ID.Value, Host: w.Info.Hostname, Active: w.Active && !w.Deactivated,
		Attributes: attributes(w.Info.Attributes), Total: sum(w.Total), Allocated: sum(w.Allocated),
	}
}

// Agents lists the agents through the leader's operator API. It needs no
// subscription. A reply over 256 MiB is refused.
func (s *Scheduler) Agents(ctx context.Context) ([]Agent, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	candidates, err := s.operatorCandidates(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the Mesos agents: %w", err)
	}
	var faults error
	for _, master := range candidates {
		agents, err := s.agentsFrom(ctx, master)
		if err == nil {
			return agents, nil
		}
		if faults != nil {
			err = fmt.Errorf("%w; %w", faults, err)
		}
		if faults = err; ctx.Err() != nil {
			break
		}
	}
	return nil, fmt.Errorf("listing the Mesos agents: %w", faults)
}

// operatorCandidates lists the masters to ask, starting with one known to work.
func (s *Scheduler) operatorCandidates(ctx context.Context) ([]*url.URL, error) {
	if sub := s.subscribed(); sub != nil {
		others := slices.DeleteFunc(slices.Clone(s.masters.listed), func(m *url.URL) bool { return m == sub.master })
		return append([]*url.URL{sub.master}, others...), nil
	}
	if s.masters.zooKeeper == nil {
		return s.masters.listed, nil
	}
	leader, err := s.masters.zooKeeper.followLeader(ctx, func(error) {})
	return []*url.URL{leader}, err
}

func (s *Scheduler) agentsFrom(ctx context.Context, master *url.URL) ([]Agent, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, agentsTimeout, errAgentsTimeout)
	defer cancel()
	response, leader, err := s.client.postToLeader(ctx, master, operatorPath, wireCall{Type: callGetAgents})
	if err != nil {
		return nil, masterError(leader, err)
	}
	defer response.Body.Close()
	agents, err := decodeAgents(response.Body, maxAgentsReply)
	if err != nil {
		return nil, masterError(leader, err)
	}
	return agents, nil
}

// decodeAgents holds the JSON of only one agent at a time. It fails on a reply
// that is cut short or is no list, so neither can pass for a small cluster.
func decodeAgents(reply io.Reader, limit int64) ([]Agent, error) {
	limited := &io.LimitedReader{R: reply, N: limit}
	decoder := json.NewDecoder(limited)
	var agents []Agent
	readAgent := func() error {
		var wire wireAgent
		err := decoder.Decode(&wire)
		agents = append(agents, wire.agent())
		return err
	}
	answered := false
	err := readMember(decoder, "get_agents", func() error {
		answered = true // A cluster without agents has no "agents" member.
		return readMember(decoder, "agents", func() error { return readEach(decoder, '[', readAgent) })
	})
	switch {
	case err != nil && limited.N == 0:
		return nil, fmt.Errorf("the list of agents is over the limit of %d MiB", limit>>20)
	case err != nil:
		return nil, fmt.Errorf("the list of agents cannot be read: %w", err)
	case !answered:
		return nil, errors.New("the reply is not a list of agents")
	}
	return agents, nil
}

// readMember consumes a JSON object, leaving the value of one member to read.
func readMember(decoder *json.Decoder, name string, read func() error) error {
	return readEach(decoder, '{', func() error {
		key, err := decoder.Token()
		switch {
		case err != nil:
			return err
		case key == name:
			return read()
		}
		return decoder.Decode(new(json.RawMessage))
	})
}

// readEach consumes a JSON object or array, calling read for each thing in it.
func readEach(decoder *json.Decoder, opening json.Delim, read func() error) error {
	token, err := decoder.Token()
	if err != nil {
		return err
	}
	if token != opening {
		return fmt.Errorf("expected %q at byte %d", opening, decoder.InputOffset())
	}
	for decoder.More() {
		if err := read(); err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}
