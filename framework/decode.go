package framework

import (
	"errors"
	"fmt"
	"strings"
	"time"

	json "github.com/go-json-experiment/json/v1"
)

const (
	defaultHeartbeat = 15 * time.Second
	longestHeartbeat = time.Hour
)

// ErrFailedOver is returned by [Scheduler.Run] when another process has
// subscribed under the same framework id. The tasks are now that one's.
var ErrFailedOver = errors.New("another process has subscribed to Mesos under this framework's id and taken over its tasks")

// ErrPrincipalChanged is in the [Disconnected] event of a subscription under another
// principal than the framework registered with. Mesos fixes it for the framework's life.
var ErrPrincipalChanged = fmt.Errorf("%w (%s)", errRefused, principalChanged)

const principalChanged = "Changing framework's principal is not allowed."

var (
	errRemoved = errors.New("the framework has been removed, by a teardown or because it stayed away past its failover timeout")
	errRefused = errors.New("subscription refused")
	errNoRoot  = fmt.Errorf("%w (the master has --no-root_submissions): give an account other than root as --user, and let no pool off Windows keep root", errRefused)
)

type wireEvent struct {
	Type       string `json:"type"`
	Subscribed struct {
		FrameworkID      wireID  `json:"framework_id"`
		HeartbeatSeconds float64 `json:"heartbeat_interval_seconds"`
	} `json:"subscribed"`
	Offers struct {
		Offers []wireOffer `json:"offers"`
	} `json:"offers"`
	InverseOffers struct {
		Offers []wireInverseOffer `json:"inverse_offers"`
	} `json:"inverse_offers"`
	Rescind struct {
		OfferID wireID `json:"offer_id"`
	} `json:"rescind"`
	Update struct {
		Status wireStatus `json:"status"`
	} `json:"update"`
	Error struct {
		Message string `json:"message"`
	} `json:"error"`
}

type wireStatus struct {
	wireTaskRef
	State   TaskState `json:"state"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
	UUID    string    `json:"uuid"`
}

// notice is what one record of the stream means.
type notice struct {
	event     Event            // nil if there is nothing to tell the caller
	heartbeat time.Duration    // of a Subscribed
	ack       *wireAcknowledge // of an Update that needs one
}

// decodeEvent reads a record. Any error ends the subscription, and an ERROR event is one.
func decodeEvent(record []byte) (notice, error) {
	var wire wireEvent
	if err := json.Unmarshal(record, &wire); err != nil {
		return notice{}, fmt.Errorf("an event cannot be read: %w", err)
	}
	switch wire.Type {
	case "SUBSCRIBED":
		id := wire.Subscribed.FrameworkID.Value
		if id == "" {
			return notice{}, errors.New("the SUBSCRIBED event has no framework id")
		}
		return notice{event: Subscribed{FrameworkID: id}, heartbeat: heartbeatInterval(wire.Subscribed.HeartbeatSeconds)}, nil
	case "OFFERS":
		return notice{event: Offers{convert(wire.Offers.Offers, wireOffer.offer)}}, nil
	case "INVERSE_OFFERS":
		return notice{event: InverseOffers{convert(wire.InverseOffers.Offers, wireInverseOffer.inverseOffer)}}, nil
	case "RESCIND":
		return notice{event: Rescinded{wire.Rescind.OfferID.Value}}, nil
	case "UPDATE":
		return wire.Update.Status.notice()
	case "ERROR":
		return notice{}, explainErrorEvent(wire.Error.Message)
	}
	return notice{}, nil
}

func heartbeatInterval(seconds float64) time.Duration {
	if interval := time.Duration(min(max(seconds, 0), longestHeartbeat.Seconds()) * float64(time.Second)); interval > 0 {
		return interval
	}
	return defaultHeartbeat
}

func (s wireStatus) notice() (notice, error) {
	if s.State == "" {
		return notice{}, errors.New("an UPDATE event has no task state")
	}
	update := notice{event: Update{
		TaskID: s.TaskID.Value, AgentID: s.AgentID.Value, State: s.State, Reason: s.Reason, Message: s.Message,
	}}
	if s.UUID != "" {
		update.ack = &wireAcknowledge{s.wireTaskRef, s.UUID}
	}
	return update, nil
}

// explainErrorEvent goes by the text, for an ERROR has no code. Those that
// have consequences must match whole, since others quote names that we sent.
func explainErrorEvent(message string) error {
	switch {
	case message == "Framework failed over":
		return ErrFailedOver
	case message == "Framework has been removed":
		return errRemoved
	case message == principalChanged:
		return ErrPrincipalChanged
	case message == "User 'root' is not allowed to run frameworks without --root_submissions set":
		return errNoRoot
	case strings.HasPrefix(message, "Not authorized"):
		return fmt.Errorf("%w (%s): let this principal register in these roles in the master's ACLs, or choose other roles", errRefused, printable(message))
	}
	return fmt.Errorf("%w (%s)", errRefused, printable(message))
}
