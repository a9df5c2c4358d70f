package master

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/hpcpool/hpcpool/internal/lab/world"
)

// member is a JSON object with one member, which is the body of most events.
func member[T any](name string, value T) map[string]T { return map[string]T{name: value} }

// envelope is the form of events and of the operator API's replies: the type,
// and the body, if any, under the type's name in lower case.
func envelope(kind string, body any) []byte {
	if body == nil {
		return fmt.Appendf(nil, `{"type":%q}`, kind)
	}
	encoded, err := json.Marshal(body)
	if err != nil {
		panic(err) // bodies hold nothing that JSON cannot express
	}
	return fmt.Appendf(nil, `{"type":%q,%q:%s}`, kind, strings.ToLower(kind), encoded)
}

type subscribedEvent struct {
	FrameworkID id           `json:"framework_id"`
	Heartbeat   world.Double `json:"heartbeat_interval_seconds"`
	Master      masterInfo   `json:"master_info"`
}

type masterInfo struct {
	ID           string       `json:"id"`
	IP           uint32       `json:"ip"`
	Port         uint16       `json:"port"`
	PID          string       `json:"pid"`
	Hostname     string       `json:"hostname"`
	Version      string       `json:"version"`
	Address      address      `json:"address"`
	Capabilities []capability `json:"capabilities"`
}

type address struct {
	Hostname string `json:"hostname"`
	IP       string `json:"ip"`
	Port     uint16 `json:"port"`
}

type agentURL struct {
	Scheme  string  `json:"scheme"`
	Address address `json:"address"`
	Path    string  `json:"path"`
}

// wireOffer is an offer, or with fewer members an inverse offer.
type wireOffer struct {
	ID             id              `json:"id"`
	FrameworkID    id              `json:"framework_id"`
	AgentID        id              `json:"agent_id"`
	Hostname       string          `json:"hostname,omitempty"`
	URL            agentURL        `json:"url"`
	Resources      []wireResource  `json:"resources,omitempty"`
	Attributes     []wireAttribute `json:"attributes,omitempty"`
	Unavailability *unavailability `json:"unavailability,omitempty"`
	Allocation     *allocationInfo `json:"allocation_info,omitempty"`
}

type unavailability struct {
	Start    *nanoseconds `json:"start"`
	Duration *nanoseconds `json:"duration,omitempty"`
}

type status struct {
	TaskID          id               `json:"task_id"`
	State           TaskState        `json:"state"`
	Message         string           `json:"message,omitempty"`
	Source          string           `json:"source"`
	Reason          string           `json:"reason,omitempty"`
	AgentID         *id              `json:"agent_id,omitempty"`
	ExecutorID      *id              `json:"executor_id,omitempty"`
	Timestamp       world.Double     `json:"timestamp"`
	UUID            []byte           `json:"uuid,omitempty"`
	Container       *containerStatus `json:"container_status,omitempty"`
	UnreachableTime *nanoseconds     `json:"unreachable_time,omitempty"`
}

type containerStatus struct {
	ContainerID id            `json:"container_id"`
	Networks    []networkInfo `json:"network_infos"`
	ExecutorPID int           `json:"executor_pid"`
}

type networkInfo struct {
	Addresses []ipAddress `json:"ip_addresses"`
}

type ipAddress struct {
	Protocol string `json:"protocol"`
	Address  string `json:"ip_address"`
}
