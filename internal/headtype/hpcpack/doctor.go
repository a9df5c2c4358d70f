package hpcpack

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient/hpcpack"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/diagnosis"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

const (
	// absentNode shows what a head makes of a name that it does not list, as that
	// of every machine is before it joins.
	absentNode = "HPCPOOL-DOCTOR"
	// sampleSize is how many listed nodes are asked about by name.
	sampleSize = 100

	reportShape = "report this, with the HPC Pack version and the output of 'hpcpool doctor --json'"
)

// exam is what doctor's checks look at.
type exam struct {
	*config.Settings
	now    time.Time
	client *hpcpack.Client
	// pin is the head's, and nodeThumbprints are those of the pools' nodes.
	pin             string
	nodeThumbprints []string
}

func (s exam) suite(settings *config.Settings, now time.Time) diagnosis.Suite {
	s.Settings, s.now = settings, now
	return diagnosis.Suite{
		Checks: []diagnosis.Check{s.checkClientCertificate, s.checkOwnLogin, s.checkHeads},
		Reminders: []diagnosis.Finding{
			diagnosis.About("resource-validation", "").Unchecked("whether the head queues a job that its present nodes cannot hold; a rejected job makes no demand").
				WithMend("on the head, run: Set-HpcClusterProperty -DisableResourceValidation $true"),
			diagnosis.About("templates", "").Unchecked("whether the pools' node templates exist").Naming(s.templates()).
				WithMend("on the head, compare with: Get-HpcNodeTemplate"),
			diagnosis.About("node-folders", "").Unchecked("whether only administrators can change the script and the installer on each machine; the script refuses to run otherwise").
				WithMend(`keep them under C:\Program Files, or in a folder of root's`),
			diagnosis.About("head-changes", "").Unchecked("whether the head lets nodes be approved, grouped, taken offline and removed").
				WithMend("run one job with --max-nodes 1, and watch 'hpcpool log --follow'"),
		},
	}
}

func (s exam) templates() []string {
	var templates []string
	for _, setup := range s.Setups {
		templates = append(templates, setup.Template)
	}
	slices.Sort(templates)
	return slices.Compact(templates)
}

// packHead is the examination of one URL.
type packHead struct {
	exam
	index int
	url   string

	found []diagnosis.Finding
	// away is set if it is down or a standby, which another head can make up for.
	away bool
	// groups and nodes are nil if they could not be read.
	groups []string
	nodes  []hpcpack.StatusRecord
}

func (s exam) checkHeads(ctx context.Context) []diagnosis.Finding {
	var heads []*packHead
	for i, url := range s.HeadURLs {
		heads = append(heads, &packHead{exam: s, index: i, url: url})
	}
	diagnosis.SideBySide(heads, func(h *packHead) error { h.examine(ctx); return nil })
	covered := slices.ContainsFunc(heads, func(h *packHead) bool { return !h.away })
	var found []diagnosis.Finding
	for _, h := range heads {
		for _, f := range h.found {
			if f.Outcome == diagnosis.Failed && h.away && covered {
				f.Outcome, f.Mend = diagnosis.Warning, "nothing if it is a standby, since another head answers; otherwise "+f.Mend
			}
			found = append(found, f)
		}
	}
	if i := slices.IndexFunc(heads, func(h *packHead) bool { return h.groups != nil }); i >= 0 {
		found = append(found, s.checkGroups(heads[i].groups)...)
		found = append(found, s.checkOwned(heads[i].nodes)...)
	}
	return found
}

func (h *packHead) about(check string) diagnosis.Topic { return diagnosis.About(check, h.url) }
func (h *packHead) note(found ...diagnosis.Finding)    { h.found = append(h.found, found...) }

func (h *packHead) examine(ctx context.Context) {
	reply, err := h.client.Probe(ctx, h.index, hpcpack.DemandRoute)
	if !h.admitted(reply, err) {
		return
	}
	if about := h.about("head-demand"); err != nil {
		h.note(routeFailure(about, diagnosis.Failed, hpcpack.DemandRoute, reply, err))
	} else {
		h.note(shapeFindings(about, demandOddities(reply.Body), "the reply has the expected shape")...)
	}
	h.readGroups(ctx)
	// A standby has no route at all, and an active head can have a bad one.
	if h.away = reply.Status != http.StatusOK && h.groups == nil; !h.away {
		h.readStatus(ctx)
		h.readIdle(ctx)
	}
}

// admitted judges the first exchange up to the login, and says whether to go on.
func (h *packHead) admitted(reply hpcpack.ProbeReply, err error) bool {
	reach, certificate, login := h.about("head-connection"), h.about("head-certificate"), h.about("head-login")
	if !reply.Reached {
		h.away = true
		h.note(reach.Fail("%v", err).WithMend("check the name in --headnode or --head-url, that the head is up, and that no firewall blocks its port"))
		return false
	}
	h.note(reach.OK("it accepts connections"))
	switch {
	case reply.Certificate != nil:
		// With a pin the dates do not count for us, though they do for the nodes.
		h.note(diagnosis.ValidityOf(reply.Certificate).Judge(certificate, h.now, diagnosis.Warning, "renew it on the head, then update --ssl-thumbprint and --head-pin"))
		h.note(h.checkOwnPin(reply.Certificate))
	case strings.HasPrefix(strings.ToLower(h.url), "https"):
		h.note(certificate.Fail("%v", err).WithMend("check that this port is HPC Pack's, and that --ssl-thumbprint, --head-pin or --head-ca matches its certificate"))
		return false
	}
	switch reply.Status {
	case 0:
		h.away = true
		h.note(login.Fail("%v", err).WithMend("if the head hangs up, keep --head-tls-max at 1.2 and check --client-cert; if it is slow, check its services or raise --head-timeout"))
		return false
	case http.StatusUnauthorized, http.StatusForbidden:
		h.note(login.Fail("%v", err).WithMend("as --client-cert, give the head's own certificate or one that it signed, with its key"))
		return false
	case http.StatusBadRequest:
		if reply.Certificate == nil {
			h.note(login.Fail("%v", err).WithMend("write --head-url with https://"))
			return false
		}
	case http.StatusOK:
		h.note(login.OK("it accepts the client certificate"))
	}
	return true
}

func routeFailure(about diagnosis.Topic, outcome diagnosis.Outcome, route hpcpack.Route, reply hpcpack.ProbeReply, err error) diagnosis.Finding {
	f := about.Found(outcome, "%s: %v", route, err)
	switch {
	case reply.Status == http.StatusOK:
		return f.WithMend("check that no proxy answers in the head's place; if none does, " + reportShape)
	case reply.LacksRoute():
		return f.WithMend("check --head-url, and that the head runs HPC Pack 2016 Update 2 or later")
	case reply.Status == 0:
		return f.WithMend("check the head's load and services, or raise --head-timeout and --check-timeout")
	}
	return f.WithMend("look in the log of the head's HpcManagement service; if the head is otherwise well, " + reportShape)
}

func (h *packHead) readGroups(ctx context.Context) {
	about := h.about("head-groups")
	reply, err := h.client.Probe(ctx, h.index, hpcpack.GroupsRoute)
	if err != nil {
		h.note(routeFailure(about, diagnosis.Failed, hpcpack.GroupsRoute, reply, err))
		return
	}
	h.groups = accepted[[]string](reply.Body)
	odd := oddities{}
	if !diagnosis.ContainsFold(h.groups, "ComputeNodes") {
		odd.add("a built-in group is not listed", "ComputeNodes")
	}
	h.note(shapeFindings(about, odd, "it lists "+units.Counted(len(h.groups), "group"))...)
}

// readStatus tries both routes. The controller needs the one by exact name, or
// else the whole list if the first does not exist.
func (h *packHead) readStatus(ctx context.Context) {
	list, listErr := h.client.Probe(ctx, h.index, hpcpack.AllNodesRoute)
	if listErr == nil {
		h.nodes = accepted[[]hpcpack.StatusRecord](list.Body)
	}
	listed := sample(h.nodes, func(hpcpack.StatusRecord) bool { return true })
	exact, exactErr := h.client.Probe(ctx, h.index, hpcpack.NamedNodesRoute, append(listed, absentNode)...)

	switch about := h.about("head-node-list"); {
	case listErr == nil:
		h.note(shapeFindings(about, statusOddities(h.nodes), "it lists "+units.Counted(len(h.nodes), "node"))...)
	case exact.LacksRoute():
		h.note(routeFailure(about, diagnosis.Failed, hpcpack.AllNodesRoute, list, listErr))
	default:
		h.note(routeFailure(about, diagnosis.Warning, hpcpack.AllNodesRoute, list, listErr))
	}
	switch about := h.about("head-node-status"); {
	case exactErr == nil:
		records := accepted[[]hpcpack.StatusRecord](exact.Body)
		odd := statusOddities(records)
		if listErr == nil {
			odd.compare(listed, sample(records, func(hpcpack.StatusRecord) bool { return true }))
		}
		h.note(shapeFindings(about, odd, "it answers by exact name, and leaves out a name that it does not list")...)
	case exact.LacksRoute() && listErr == nil:
		h.note(about.OK("it has no %s, so each poll reads the whole list instead", hpcpack.NamedNodesRoute))
	default:
		h.note(routeFailure(about, diagnosis.Failed, hpcpack.NamedNodesRoute, exact, exactErr))
	}
}

func (h *packHead) readIdle(ctx context.Context) {
	about := h.about("head-idle-check")
	// A head may refuse to be asked about a node in another state.
	asked := sample(h.nodes, func(r hpcpack.StatusRecord) bool {
		return diagnosis.ContainsFold([]string{"Starting", "Online", "Draining"}, r.NodeState)
	})
	if len(asked) == 0 {
		h.note(about.Unchecked("there is no online node to ask about").WithMend("run this again while a node is online"))
		return
	}
	reply, err := h.client.Probe(ctx, h.index, hpcpack.IdleRoute, asked...)
	if err != nil {
		h.note(routeFailure(about, diagnosis.Failed, hpcpack.IdleRoute, reply, err))
		return
	}
	idle, odd := accepted[[]struct{ NodeName string }](reply.Body), oddities{}
	for _, record := range idle {
		if !diagnosis.ContainsFold(asked, record.NodeName) {
			odd.add(unaskedNode, record.NodeName)
		}
	}
	h.note(shapeFindings(about, odd, "it calls "+units.Counted(len(idle), "node")+" idle, of "+units.Counted(len(asked), "node")+" asked about")...)
}

func sample(records []hpcpack.StatusRecord, wanted func(hpcpack.StatusRecord) bool) []string {
	var names []string
	for _, r := range records {
		if wanted(r) && len(names) < sampleSize {
			names = append(names, r.Name)
		}
	}
	return names
}
