package framework

import (
	"cmp"
	"time"
)

// callType names a call. No call goes out without one of these, for a call of
// type UNKNOWN aborts the master.
type callType string

const (
	callSubscribe      callType = "SUBSCRIBE"
	callTeardown       callType = "TEARDOWN"
	callAccept         callType = "ACCEPT"
	callDecline        callType = "DECLINE"
	callAcceptInverse  callType = "ACCEPT_INVERSE_OFFERS"
	callDeclineInverse callType = "DECLINE_INVERSE_OFFERS"
	callRevive         callType = "REVIVE"
	callSuppress       callType = "SUPPRESS"
	callKill           callType = "KILL"
	callAcknowledge    callType = "ACKNOWLEDGE"
	callReconcile      callType = "RECONCILE"
	callGetAgents      callType = "GET_AGENTS"
	callGetFrameworks  callType = "GET_FRAMEWORKS"
)

type wireCall struct {
	FrameworkID    wireID             `json:"framework_id,omitzero"`
	Type           callType           `json:"type"`
	Subscribe      *wireSubscribe     `json:"subscribe,omitempty"`
	Accept         *wireOfferAnswer   `json:"accept,omitempty"`
	Decline        *wireOfferAnswer   `json:"decline,omitempty"`
	AcceptInverse  *wireInverseAnswer `json:"accept_inverse_offers,omitempty"`
	DeclineInverse *wireInverseAnswer `json:"decline_inverse_offers,omitempty"`
	Revive         *wireRoles         `json:"revive,omitempty"`
	Suppress       *wireRoles         `json:"suppress,omitempty"`
	Kill           *wireTaskRef       `json:"kill,omitempty"`
	Acknowledge    *wireAcknowledge   `json:"acknowledge,omitempty"`
	Reconcile      *wireReconcile     `json:"reconcile,omitempty"`
}

// wireID is any Mesos id. An optional one must be left out rather than sent empty.
type wireID struct {
	Value string `json:"value"`
}

func wireIDs(ids []string) []wireID {
	return convert(ids, func(id string) wireID { return wireID{id} })
}

type wireSubscribe struct {
	Framework       wireFramework `json:"framework_info"`
	SuppressedRoles []string      `json:"suppressed_roles"`
}

type wireFramework struct {
	ID              wireID           `json:"id,omitzero"`
	User            string           `json:"user"`
	Name            string           `json:"name"`
	Roles           []string         `json:"roles"`
	Principal       string           `json:"principal,omitempty"`
	WebUIURL        string           `json:"webui_url,omitempty"`
	FailoverTimeout float64          `json:"failover_timeout"`
	Checkpoint      bool             `json:"checkpoint"`
	Capabilities    []wireCapability `json:"capabilities"`
}

type wireCapability struct {
	Type string `json:"type"`
}

func subscribeCall(config Config, id string, roles []string) wireCall {
	return wireCall{FrameworkID: wireID{id}, Type: callSubscribe, Subscribe: &wireSubscribe{
		SuppressedRoles: roles,
		Framework: wireFramework{
			ID: wireID{id}, User: cmp.Or(config.User, defaultUser), Name: config.Name, Roles: roles,
			Principal: config.Principal, WebUIURL: config.WebUIURL,
			FailoverTimeout: max(config.FailoverTimeout, 0).Seconds(), Checkpoint: config.Checkpoint,
			Capabilities: []wireCapability{
				{"MULTI_ROLE"}, {"RESERVATION_REFINEMENT"}, {"PARTITION_AWARE"}, {"TASK_KILLING_STATE"}, {"GPU_RESOURCES"},
			},
		},
	}}
}

type wireOfferAnswer struct {
	OfferIDs   []wireID        `json:"offer_ids"`
	Operations []wireOperation `json:"operations,omitempty"`
	Filters    *wireFilters    `json:"filters,omitempty"` // Absent means 5 s.
}

type wireOperation struct {
	Type   string     `json:"type"`
	Launch wireLaunch `json:"launch"`
}

type wireLaunch struct {
	Tasks []wireTask `json:"task_infos"`
}

type wireInverseAnswer struct {
	OfferIDs []wireID     `json:"inverse_offer_ids"`
	Filters  *wireFilters `json:"filters"`
}

type wireFilters struct {
	RefuseSeconds float64 `json:"refuse_seconds"`
}

func refuseFor(d time.Duration) *wireFilters { return &wireFilters{max(d, 0).Seconds()} }

type wireRoles struct {
	Roles []string `json:"roles,omitempty"`
}

type wireTaskRef struct {
	TaskID  wireID `json:"task_id"`
	AgentID wireID `json:"agent_id,omitzero"`
}

func (t TaskRef) describe() wireTaskRef { return wireTaskRef{wireID{t.TaskID}, wireID{t.AgentID}} }

type wireAcknowledge struct {
	wireTaskRef
	UUID string `json:"uuid"`
}

type wireReconcile struct {
	Tasks []wireTaskRef `json:"tasks,omitempty"`
}

// convert maps a slice. An empty one gives nil, which JSON tags can leave out.
func convert[From, To any](from []From, f func(From) To) []To {
	if len(from) == 0 {
		return nil
	}
	to := make([]To, len(from))
	for i, item := range from {
		to[i] = f(item)
	}
	return to
}
