package kube

import (
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hpcpool/hpcpool/grow"
)

func TestARefusedPoolIsOfferedItsNodesOnceItMayTryAgain(t *testing.T) {
	l := &live{refusals: refusals{}}
	l.templates.Store(&map[string]*corev1.Pod{"pool": {}})
	var offers []grow.Offer
	s := newSession(l, func(event grow.LenderEvent) { offers = append(offers, event.(grow.Offered).Offers...) })
	s.observe(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1"}}, false)
	s.offers.want([]grow.Want{{Pool: "pool"}})
	s.refuse(&task{Task: grow.Task{ID: "pool.n1"}}, errors.New("exceeded quota"))
	next := s.refusals["pool"].retry.Next

	for i, now := range []time.Time{next.Add(-time.Second), next, next.Add(time.Second)} {
		s.makeOffers(now)
		s.offers.decline([]grow.Decline{{OfferIDs: []string{offers[len(offers)-1].ID}, For: time.Hour}}, now)
		if i == 0 && !s.wake.Equal(next) {
			t.Errorf("it wakes at %v, want %v", s.wake, next)
		}
	}
	if len(offers) != 2 || len(offers[0].Objections) != 1 || len(offers[1].Objections) != 0 {
		t.Errorf("the offers are %+v, want one with an objection and then one without", offers)
	}
}
