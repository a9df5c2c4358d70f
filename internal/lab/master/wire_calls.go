package master

import (
	"fmt"
	"strings"

	"github.com/hpcpool/hpcpool/internal/lab/world"
)

type call struct {
	FrameworkID    *id              `json:"framework_id"`
	Type           string           `json:"type"`
	Subscribe      *subscribeCall   `json:"subscribe"`
	Accept         *acceptCall      `json:"accept"`
	Decline        *declineCall     `json:"decline"`
	AcceptInverse  *inverseCall     `json:"accept_inverse_offers"`
	DeclineInverse *inverseCall     `json:"decline_inverse_offers"`
	Revive         rolesCall        `json:"revive"`
	Suppress       rolesCall        `json:"suppress"`
	Kill           *taskRef         `json:"kill"`
	Acknowledge    *acknowledgeCall `json:"acknowledge"`
	Reconcile      *reconcileCall   `json:"reconcile"`
}

type subscribeCall struct {
	Info            frameworkInfo `json:"framework_info" mesos:"required"`
	SuppressedRoles []string      `json:"suppressed_roles"`
}

type frameworkInfo struct {
	User            string       `json:"user" mesos:"required"`
	Name            string       `json:"name" mesos:"required"`
	ID              *id          `json:"id"`
	FailoverTimeout world.Double `json:"failover_timeout"`
	Checkpoint      bool         `json:"checkpoint"`
	Role            *string      `json:"role"`
	Roles           []string     `json:"roles"`
	Principal       *string      `json:"principal"`
	WebUIURL        string       `json:"webui_url"`
	Capabilities    []capability `json:"capabilities"`
}

type filters struct {
	RefuseSeconds *world.Double `json:"refuse_seconds"`
}

type acceptCall struct {
	OfferIDs   []id `json:"offer_ids"`
	Operations []struct {
		Type   string `json:"type"`
		Launch struct {
			Tasks []taskInfo `json:"task_infos"`
		} `json:"launch"`
	} `json:"operations"`
	Filters filters `json:"filters"`
}

type taskInfo struct {
	Name       string         `json:"name" mesos:"required"`
	TaskID     id             `json:"task_id" mesos:"required"`
	AgentID    id             `json:"agent_id" mesos:"required"`
	Resources  []wireResource `json:"resources"`
	Command    *commandInfo   `json:"command"`
	Container  containerInfo  `json:"container"`
	KillPolicy struct {
		GracePeriod nanoseconds `json:"grace_period"`
	} `json:"kill_policy"`
}

type commandInfo struct {
	Value       string   `json:"value"`
	Shell       *bool    `json:"shell"`
	Arguments   []string `json:"arguments"`
	User        string   `json:"user"`
	URIs        []File   `json:"uris"`
	Environment struct {
		Variables []struct {
			Name  string `json:"name" mesos:"required"`
			Value string `json:"value"`
		} `json:"variables"`
	} `json:"environment"`
}

type containerInfo struct {
	Type   string `json:"type" mesos:"required"`
	Docker struct {
		Image string `json:"image" mesos:"required"`
	} `json:"docker"`
	Mesos struct {
		Image struct {
			Type   string `json:"type" mesos:"required"`
			Docker struct {
				Name string `json:"name" mesos:"required"`
			} `json:"docker"`
		} `json:"image"`
	} `json:"mesos"`
}

type declineCall struct {
	OfferIDs []id    `json:"offer_ids"`
	Filters  filters `json:"filters"`
}

type inverseCall struct {
	OfferIDs []id    `json:"inverse_offer_ids"`
	Filters  filters `json:"filters"`
}

type rolesCall struct {
	Roles []string `json:"roles"`
}

type taskRef struct {
	TaskID  id  `json:"task_id" mesos:"required"`
	AgentID *id `json:"agent_id"`
}

type acknowledgeCall struct {
	AgentID id     `json:"agent_id" mesos:"required"`
	TaskID  id     `json:"task_id" mesos:"required"`
	UUID    []byte `json:"uuid" mesos:"required"`
}

type reconcileCall struct {
	Tasks []taskRef `json:"tasks"`
}

// missing names the part of the call that its type demands and it lacks, if any.
// An unknown type reads as an absent one, as in protobuf.
func (c *call) missing() string {
	complete, known := map[string]bool{
		"SUBSCRIBE":              c.Subscribe != nil,
		"ACCEPT":                 c.Accept != nil,
		"DECLINE":                c.Decline != nil,
		"ACCEPT_INVERSE_OFFERS":  c.AcceptInverse != nil,
		"DECLINE_INVERSE_OFFERS": c.DeclineInverse != nil,
		"KILL":                   c.Kill != nil,
		"ACKNOWLEDGE":            c.Acknowledge != nil,
		"RECONCILE":              c.Reconcile != nil,
		"REVIVE":                 true, "SUPPRESS": true, "TEARDOWN": true, "UNKNOWN": true,
	}[c.Type]
	switch {
	case !known:
		return "type"
	case !complete:
		return strings.ToLower(c.Type)
	}
	return ""
}

// problem is the master's objection to a well-formed call, if it has one.
func (c *call) problem(login string) string {
	switch missing := c.missing(); {
	case missing != "":
		return fmt.Sprintf("Expecting '%s' to be present", missing)
	case c.Type == "SUBSCRIBE":
		info := c.Subscribe.Info
		if c.FrameworkID.text() != info.ID.text() {
			return "'framework_id' differs from 'subscribe.framework_info.id'"
		}
		if login != "" && info.Principal != nil && *info.Principal != login {
			return principalMismatch(login, *info.Principal)
		}
	case c.FrameworkID == nil:
		return "Expecting 'framework_id' to be present"
	case c.Type == "ACKNOWLEDGE" && len(c.Acknowledge.UUID) != 16:
		return "Not a valid UUID"
	}
	return ""
}

func principalMismatch(login, principal string) string {
	return fmt.Sprintf("Authenticated principal '%s' does not match principal '%s' set in `FrameworkInfo`", login, principal)
}

func (i *id) text() string {
	if i == nil {
		return ""
	}
	return i.Value
}
