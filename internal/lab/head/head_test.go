package head

import (
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab/world"
)

const (
	nodeA = `["A"]`
	both  = `["A","B"]`
)

var scenarios = map[string]func(*rig){
	"a node's whole life": func(r *rig) {
		stop := r.boot(world.Agent{Host: "a.corp", Cores: 8})
		r.expect(r.call(ListStatus, ""), `200 [{"Name":"A","NodeState":"Unknown","NodeHealth":"Unapproved","Groups":["ComputeNodes"],"NodeTemplate":null}]`)
		r.assign("a")
		r.expect(r.nodes(), "A:Provisioning/Transitional")
		r.wait(step)
		r.call(CreateGroup, `{"name":"Big Iron","description":""}`)
		r.expect(r.call("POST node-groups/big%20iron", nodeA), `200 ["A"]`)
		r.expect(r.call(ExactStatus, `{"nodeNames":["a","ghost"]}`),
			`200 [{"Name":"A","NodeState":"Offline","NodeHealth":"OK","Groups":["ComputeNodes","Big Iron"],"NodeTemplate":"Default ComputeNode Template"}]`)
		r.expectPart(r.call(ListNodes+"?nodeGroup=big+iron", ""), `","Name":"A"}]`)
		r.expect(r.call(ListNodes+"?nodeGroup=HeadNodes", ""), "200 []")
		for _, change := range []struct {
			route         Route
			during, after string
		}{{BringOnline, "Starting", "A:Online/OK"}, {TakeOffline, "Draining", "A:Offline/OK"}, {RemoveNodes, "Removing", ""}} {
			r.call(change.route, nodeA)
			r.expect(r.nodes(), "A:"+change.during+"/Transitional")
			r.wait(step)
			r.expect(r.nodes(), change.after)
		}
		r.wait(deadAfter)
		r.expect(r.nodes(), "A:Unknown/Unapproved")
		stop()
		r.call(RemoveNodes, nodeA)
		r.wait(time.Hour)
		r.expect(r.nodes()+r.violations(), "")
	},
	"a job starts when all of it fits, and blocks no other": func(r *rig) {
		r.submit(Job{Cores: 9})
		r.submit(Job{Nodes: 1, Group: "Render"})
		r.submit(Job{Sockets: 1, Duration: time.Minute})
		r.online("a")
		r.expect(r.jobs(), "Queued[] Queued[] Running[A]")
		r.expect(r.call(GrowDecision, ""), `200 {"Render":{"CoresToGrow":0.0,"NodesToGrow":1.0,"SocketsToGrow":0.0},`+
			`"default":{"CoresToGrow":9.0,"NodesToGrow":0.0,"SocketsToGrow":0.0}}`)
		r.online("b")
		r.wait(time.Minute)
		r.call(CreateGroup, `{"name":"render"}`)
		r.call("POST node-groups/render", both)
		r.expect(r.jobs(), "Running[A B] Queued[] Finished[A]")
		r.finish(1)
		r.expect(r.jobs(), "Finished[A B] Running[A] Finished[A]")
	},
	"the oldest job goes first, and a cancelled one makes no demand": func(r *rig) {
		for range 3 {
			r.submit(Job{Nodes: 1})
		}
		r.finish(1)
		r.online("a")
		r.expect(r.jobs(), "Canceled[] Running[A] Queued[]")
		r.expectPart(r.call(GrowDecision, ""), `"NodesToGrow":1.0`)
	},
	"a job lands after the idle reply, and the drain waits for it": func(r *rig) {
		r.online("a")
		r.expect(r.call(CheckIdle, nodeA), `200 [{"NodeName":"A","TimeStamp":"2000-01-01T00:00:02.0000000Z","ServerName":"HEAD01"}]`)
		r.submit(Job{Nodes: 1, Duration: time.Hour})
		r.call(TakeOffline, nodeA)
		r.wait(time.Hour - step)
		r.expect(r.call(CheckIdle, nodeA)+r.nodes(), "200 []A:Draining/Transitional")
		r.wait(2 * step)
		r.expect(r.nodes()+" "+r.jobs(), "A:Offline/OK Finished[A]")
	},
	"a dead node keeps its state, and its job runs again": func(r *rig) {
		stop := r.online("a")
		r.submit(Job{Cores: 1, Duration: 2 * step})
		stop()
		r.wait(deadAfter - time.Millisecond)
		r.expect(r.nodes()+" "+r.jobs(), "A:Online/OK Running[A]")
		r.wait(time.Millisecond)
		r.expect(r.nodes()+" "+r.jobs(), "A:Online/Error Queued[A]!")
		r.online("b")
		r.expect(r.jobs(), "Running[B]!")
	},
	"machines that do not come up": func(r *rig) {
		r.boot(world.Agent{Host: "a", Cores: 1, Setup: world.SetupTemplateFails})
		r.boot(world.Agent{Host: "b", Cores: 1, Setup: world.SetupStaysInError})
		r.submit(Job{Cores: 1})
		r.assign("a")
		r.assign("b")
		r.wait(step)
		r.call(BringOnline, both)
		r.assign("a")
		r.wait(step)
		r.expect(r.nodes()+" "+r.jobs()+r.violations(), "A:Unknown/Unapproved B:Online/Error Queued[]")
	},
	"violations": func(r *rig) {
		r.online("a")
		r.AddForeignNode("b", 0)
		r.submit(Job{Cores: 1})
		r.assign("a")
		r.call(TakeOffline, `["B"]`)
		r.call(RemoveNodes, nodeA)
		r.expect(r.violations()+" "+r.jobs(), "template-repeated changed-foreign-node removed-under-job Queued[A]!")
	},
	"a stale entry comes alive": func(r *rig) {
		r.AddStaleEntry("a", Online, "Mesos")
		r.submit(Job{Cores: 1, Group: "Mesos"})
		r.expect(r.nodes()+" "+r.jobs(), "A:Online/Error Queued[]")
		r.boot(world.Agent{Host: "a", Cores: 1})
		r.expect(r.nodes()+" "+r.jobs(), "A:Online/OK Running[A]")
	},
	"a frozen node takes no job until it is thawed": func(r *rig) {
		r.FreezeNode("a", Starting)
		r.online("a")
		r.submit(Job{Cores: 1})
		r.wait(step)
		r.expect(r.nodes()+" "+r.jobs(), "A:Starting/Transitional Queued[]")
		r.ThawNode("a")
		r.wait(step)
		r.expect(r.nodes()+" "+r.jobs(), "A:Online/OK Running[A]")
	},
	"a deleted group and a fixed demand": func(r *rig) {
		r.AddForeignNode("a", 8, "Render")
		r.DeleteGroup("render")
		r.submit(Job{Cores: 1, Group: "Render"})
		r.expect(r.call(ListGroups+"?nodeGroupName=Render", "")+r.jobs(), "200 []Queued[]")
		r.SetDemand("Odd", Demand{Cores: 2.5})
		r.expectPart(r.call(GrowDecision, ""), `"Odd":{"CoresToGrow":2.5,`)
	},
	"bad requests": func(r *rig) {
		r.online("a")
		for _, bad := range [][2]string{
			{string(TakeOffline), "[]"}, {string(TakeOffline), `["ghost"]`}, {string(TakeOffline), `{"nodeNames":["A"]}`},
			{string(TakeOffline), `["a.corp"]`}, {"POST node-groups/ghost", nodeA}, {string(CreateGroup), "{}"},
			{string(AssignTemplate), `{"nodeNames":["A"],"templateName":"ghost"}`},
		} {
			r.expectPart(r.call(Route(bad[0]), bad[1]), `400 {"Message":`)
		}
		for header, want := range map[string]string{"Content-Length": "411 <", "Content-Type": "415 {"} {
			request := r.request(TakeOffline, nodeA)
			request.Header.Del(header)
			r.expectPart(r.send(request), want)
		}
		request := r.request(TakeOffline, nodeA)
		request.TLS.PeerCertificates[0].Raw = []byte("another")
		r.expectPart(r.send(request), "401 ")
		r.expect(r.nodes(), "A:Online/OK")
	},
	"spoilt replies": func(r *rig) {
		r.FailHead(AllRoutes, ServerError)
		r.expectPart(r.call(ListGroups, ""), `500 {"Message"`)
		r.expectPart(r.call(ListGroups, ""), "500 <!DOCTYPE")
		r.expect(r.call(CreateGroup, `{"name":"Refused"}`), "500 ")
		r.FailHead(CreateGroup, LostReply)
		r.expectPart(r.call(CreateGroup, `{"name":"Made"}`), "500 ")
		r.FailHead(ListGroups, HTMLPage)
		r.expectPart(r.call(ListGroups, ""), "200 <!DOCTYPE")
		for fault, want := range map[Fault]string{
			EmptyList: "[]", PartialList: `["HeadNodes","ComputeNodes"]`, CutOffJSON: `["HeadNodes","ComputeNodes","WCF`,
		} {
			r.FailHead(ListGroups, fault)
			r.expect(r.call(ListGroups, ""), "200 "+want)
		}
		r.FailHead(ListGroups, Hang)
		began := time.Now()
		time.AfterFunc(time.Hour, r.HealHead)
		r.expectPart(r.call(ListGroups, ""), `"LinuxNodes","Made"]`)
		r.SlowHead(time.Minute)
		r.call(ListGroups, "")
		r.expect(time.Since(began).String(), "1h1m0s")
	},
}

func TestScenarios(t *testing.T) {
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) { withHead(t, Quirks{}, scenario) })
	}
}
