package mesos

import (
	"context"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/internal/diagnosis"
)

// visit is what came of one throwaway subscription.
type visit struct {
	master, leader string
	err            error
}

// checkMasters subscribes through each master, since only that tests a login and
// its roles. The roles are tried one by one only to find the one to blame.
func (e exam) checkMasters(ctx context.Context) []diagnosis.Finding {
	visits := diagnosis.SideBySide(e.Framework.Masters, func(master string) visit { return e.subscribe(ctx, master, e.Framework.Roles) })
	var leaders []string
	for _, v := range visits {
		if v.err == nil && !slices.Contains(leaders, v.leader) {
			leaders = append(leaders, v.leader)
		}
	}
	var found []diagnosis.Finding
	for _, v := range visits {
		found = append(found, v.finding(len(leaders) > 0))
	}
	if len(leaders) > 1 {
		found = append(found, diagnosis.About("mesos-leader", "").Warn("the masters lead to different addresses").Naming(leaders).
			WithMend("nothing if these name one master; otherwise list the masters of one cluster only in --mesos"))
	}

	if len(leaders) > 0 {
		found = append(found, e.loginFinding())
		for _, role := range e.Framework.Roles {
			found = append(found, roleFinding(role, nil))
		}
	} else if i := slices.IndexFunc(visits, visit.loginRefused); i >= 0 {
		found = append(found, diagnosis.About("mesos-login", e.Framework.Principal).Fail("%v", visits[i].err).
			WithMend("set --mesos-principal and --mesos-secret-file to a login in the master's --credentials"))
	} else if i := slices.IndexFunc(visits, visit.rootRefused); i >= 0 {
		found = append(found, diagnosis.About("mesos-user", "root").Fail("%v", visits[i].err).WithMend("set --user, or start the master with --root_submissions"))
	} else if i := slices.IndexFunc(visits, visit.frameworkRefused); i >= 0 {
		found = append(found, diagnosis.SideBySide(e.Framework.Roles, func(role string) diagnosis.Finding {
			return roleFinding(role, e.subscribe(ctx, visits[i].master, []string{role}).err)
		})...)
	}
	return found
}

// subscribe registers a framework that is sent no offers, and that Mesos removes
// as soon as it hangs up. With an id it would oust the live controller.
func (e exam) subscribe(ctx context.Context, master string, roles []string) visit {
	v := visit{master: master}
	throwaway := e.Framework
	throwaway.Masters, throwaway.Roles = []string{master}, roles
	throwaway.ID, throwaway.Name, throwaway.FailoverTimeout = "", e.Framework.Name+"-doctor", 0
	scheduler, err := framework.New(throwaway)
	if err != nil {
		return visit{master: master, err: err}
	}
	subscription, hangUp := context.WithCancel(ctx)
	defer hangUp()
	err = scheduler.Run(subscription, func(event framework.Event) {
		switch event := event.(type) {
		case framework.Subscribed:
			v.leader = event.Master
			hangUp()
		case framework.Disconnected:
			v.err = event.Err
			hangUp()
		}
	})
	if v.leader == "" && v.err == nil {
		if v.err = err; err == nil {
			v.err = context.Cause(ctx)
		}
	}
	return v
}

// The client's errors are for people, so these go by its words. Tests hold them to it.
func (v visit) loginRefused() bool     { return v.says("login refused") }
func (v visit) rootRefused() bool      { return v.says("--no-root_submissions") }
func (v visit) frameworkRefused() bool { return v.says("subscription refused") }
func (v visit) says(words string) bool { return v.err != nil && strings.Contains(v.err.Error(), words) }

// finding is about the master alone. covered means that another one answered.
func (v visit) finding(covered bool) diagnosis.Finding {
	about := diagnosis.About("mesos-master", diagnosis.WithoutLogin(v.master))
	const mend = "check the address in --mesos, that the master is up and has a leader, and for https, --mesos-ca, --mesos-pin and --mesos-client-cert"
	switch {
	case v.err == nil:
		return about.OK("it answers, and the leader is %s", v.leader)
	case covered:
		return about.Warn("%v", v.err).WithMend("another master answers, but " + mend)
	case v.loginRefused() || v.frameworkRefused():
		return about.OK("it answers")
	}
	return about.Fail("%v", v.err).WithMend(mend)
}

func (e exam) loginFinding() diagnosis.Finding {
	about := diagnosis.About("mesos-login", e.Framework.Principal)
	if e.Framework.Principal == "" {
		return about.OK("the master asks for none")
	}
	return about.OK("the master accepts it")
}

func roleFinding(role string, err error) diagnosis.Finding {
	about := diagnosis.About("mesos-role", role)
	if err != nil {
		return about.Fail("%v", err).WithMend("let the principal register in this role in the master's --acls and --roles, or change --role")
	}
	return about.OK("the master lets the framework register in it")
}
