package head

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Quirks chooses among the behaviours that a real head node might have. The
// zero value is the likeliest; a controller should work with any.
type Quirks struct {
	// Demand.
	SubtractsFreeCores    bool          // less what ready nodes have free, rather than whole queued jobs
	DemandLag             time.Duration // as it was this long ago
	DefaultKeyAbsent      bool          // no default key while it is zero
	DefaultKeyCapitalised bool          // "Default"
	GroupKeysUpperCase    bool
	ZeroKeysListed        bool // every group has a key, demand or not

	// The idle check.
	IdleOmitsOffline bool // only Starting, Online and Draining nodes are listed
	IdleListsError   bool // a node in Error is listed if it has no job
	OddIdleFields    bool // ServerName is a number, and TimeStamp is not RFC 3339

	// Changes.
	UnknownNamesFailBatch bool // the idle check's batch too
	WrongStateIsError     bool // rather than 200 with no effect
	OfflineAtOnce         bool // a draining node shows Offline; only the idle check tells the truth
	OnlineWhileDraining   bool // bringOnline ends a drain, rather than being in the wrong state
	RemoveOnlineRefused   bool // only Offline and Unknown nodes can be removed
	GroupsOnlyOffline     bool // only an Offline node can join a group
	GroupCreatedTwice     bool // creating a group that exists is no error
	RepliesOperationIDs   bool // rather than node names

	// Nodes and lists.
	AutoTemplate         bool // a new node gets the default template by itself
	HealthLagsOnline     bool // health stays Transitional for a moment after Online
	UnapprovedHidesError bool // a dead Unknown node stays Unapproved
	UnapprovedUngrouped  bool // a node joins ComputeNodes only with its template
	LongNames            bool // names are not cut to 15 characters
	EmptyTemplate        bool // NodeTemplate is "" before assignment, not null
	NoGetExact           bool // 404
	GroupFilterSubstring bool // nodeGroupName matches part of a name
	NoLoginOverTLS13     bool // the connection drops, for want of post-handshake authentication
}

const (
	demandLagName  = "demand-lag"
	usualDemandLag = 2 * time.Second
)

var wordBreak = regexp.MustCompile(`([a-z])([A-Z])`)

// switches names each quirk that is on or off after its field: NoGetExact is "no-get-exact".
func (q *Quirks) switches() map[string]*bool {
	switches := map[string]*bool{}
	for field, value := range reflect.ValueOf(q).Elem().Fields() {
		if on, ok := value.Addr().Interface().(*bool); ok {
			switches[strings.ToLower(wordBreak.ReplaceAllString(field.Name, "$1-$2"))] = on
		}
	}
	return switches
}

// QuirkNames lists, in order, the names that Set takes.
func QuirkNames() []string {
	names := slices.AppendSeq([]string{demandLagName}, maps.Keys(new(Quirks).switches()))
	slices.Sort(names)
	return names
}

// Set turns a quirk on. "demand-lag" means 2 s, and "demand-lag=5s" is allowed too.
func (q *Quirks) Set(name string) error {
	if on := q.switches()[name]; on != nil {
		*on = true
		return nil
	}
	if name == demandLagName {
		q.DemandLag = usualDemandLag
		return nil
	}
	text, ok := strings.CutPrefix(name, demandLagName+"=")
	if !ok {
		return fmt.Errorf("no quirk is called %q: choose from %s", name, strings.Join(QuirkNames(), ", "))
	}
	lag, err := time.ParseDuration(text)
	if err != nil || lag < 0 {
		return fmt.Errorf("quirk %q: give a duration, as in %s=5s", name, demandLagName)
	}
	q.DemandLag = lag
	return nil
}
