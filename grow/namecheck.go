package grow

import (
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// checkShelfLife is how long the head's word on an offered name is trusted, from
// its answer on. So after a slow reply the machine can be taken at its next offer.
const checkShelfLife = 30 * time.Second

// nameCheck is what the head lists under the name of an offered machine. Only
// chosen machines are checked, so each request has a bounded size.
type nameCheck struct {
	name, host string
	// answeredAt is zero until the head has answered. It is confirmed by a second answer that agrees.
	answeredAt time.Time
	confirmed  bool
	// spent checks were used by another machine of the same name.
	spent bool
	entry hpcclient.Node
}

func (check *nameCheck) isClear() bool { return check != nil && check.confirmed && !check.spent }

// startChecks asks the head about those of the names that it has not been asked about.
func (v *headView) startChecks(candidates []*candidate) {
	if len(v.checks) == 0 {
		v.checks = make(map[string]*nameCheck, len(candidates))
	}
	for _, c := range candidates {
		c.check = v.checks[c.name]
		if c.check == nil {
			c.check = &nameCheck{name: c.name, host: c.Host}
			v.checks[c.name] = c.check
			v.pending = append(v.pending, c.check)
		}
	}
}

func (v *headView) spendCheck(check *nameCheck) {
	check.spent = true
	delete(v.checks, check.name)
}

func (v *headView) answerCheck(name string, entry *hpcclient.Node, askedAt time.Time) {
	check := v.checks[name]
	if check == nil || askedAt.Before(check.answeredAt) {
		return
	}
	agrees := !check.answeredAt.IsZero() && entry.SameStatus(&check.entry) && slices.Equal(entry.Groups, check.entry.Groups)
	switch {
	case !check.confirmed:
		check.answeredAt, check.entry, check.confirmed = v.now, *entry, agrees
		if agrees {
			v.confirmed = append(v.confirmed, check)
		}
	case !agrees:
		delete(v.checks, name)
	}
}

func (v *headView) expireChecks() {
	v.pending = slices.DeleteFunc(v.pending, func(check *nameCheck) bool { return check.confirmed })
	for len(v.confirmed) > 0 && v.now.Sub(v.confirmed[0].answeredAt) > checkShelfLife {
		if oldest := v.confirmed[0]; v.checks[oldest.name] == oldest {
			delete(v.checks, oldest.name)
		}
		v.confirmed[0], v.confirmed = nil, v.confirmed[1:]
	}
}
