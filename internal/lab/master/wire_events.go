package master

type event struct {
	Type           string               `json:"type"`
	Subscribed     *subscribedEvent     `json:"subscribed,omitempty"`
	Offers         *offersEvent         `json:"offers,omitempty"`
	InverseOffers  *inverseOffersEvent  `json:"inverse_offers,omitempty"`
	Rescind        *rescindEvent        `json:"rescind,omitempty"`
	RescindInverse *rescindInverseEvent `json:"rescind_inverse_offer,omitempty"`
	Update         *updateEvent         `json:"update,omitempty"`
	Failure        *failureEvent        `json:"failure,omitempty"`
	Error          *errorEvent          `json:"error,omitempty"`
}

type subscribedEvent struct {
	FrameworkID id         `json:"framework_id"`
	Heartbeat   double     `json:"heartbeat_interval_seconds"`
	Master      masterInfo `json:"master_info"`
}

type offersEvent struct {
	Offers []wireOffer `json:"offers"`
}

type inverseOffersEvent struct {
	InverseOffers []wireOffer `json:"inverse_offers"`
}

type rescindEvent struct {
	OfferID id `json:"offer_id"`
}

type rescindInverseEvent struct {
	InverseOfferID id `json:"inverse_offer_id"`
}

type updateEvent struct {
	Status status `json:"status"`
}

type failureEvent struct {
	AgentID id `json:"agent_id"`
}

type errorEvent struct {
	Message string `json:"message"`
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
	Timestamp       double           `json:"timestamp"`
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
