package sim

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"
)

// trialSpec is all that fixes a run.
type trialSpec struct {
	seed   uint64
	lender lenderKind
	tempo
	// favoured has words from the names of faults, with commas between. Those faults strike most of the time.
	favoured string
}

type lenderKind string

const (
	onMesos      lenderKind = "mesos"
	onKubernetes lenderKind = "kubernetes"
)

// given is what the flags fix for every run.
var given trialSpec

// tempo is how often the head is polled, and the time within which all jobs arrive and all faults strike.
// In a shorter time more faults overlap.
type tempo struct{ poll, faultTime time.Duration }

var (
	polls      = [...]time.Duration{time.Second, 5 * time.Second, 10 * time.Second}
	faultTimes = [...]time.Duration{time.Minute, 2 * time.Minute, 5 * time.Minute}
)

func init() {
	flag.DurationVar(&given.poll, "poll", 0, "the poll interval of every run; otherwise it follows from the seed")
	flag.DurationVar(&given.faultTime, "within", 0, "the time in which every run's faults strike; otherwise it follows from the seed")
	flag.Func("lender", "mesos or kubernetes, for every run; otherwise odd seeds have Mesos", func(name string) error {
		if given.lender = lenderKind(name); faultsOn[given.lender] == nil {
			return errors.New("give mesos or kubernetes")
		}
		return nil
	})
	flag.Func("favour", "words from the names of faults that are to strike most of the time, with commas between", func(words string) error {
		for word := range strings.SplitSeq(words, ",") {
			if faultsNamed(word, slices.Concat(faultsOn[onMesos], kubeFaults)) == nil {
				return fmt.Errorf("no fault has %q in its name", word)
			}
		}
		given.favoured = words
		return nil
	})
}

func specOf(seed uint64) trialSpec {
	f := given
	if f.seed = seed; f.lender == "" {
		f.lender = [...]lenderKind{onKubernetes, onMesos}[seed%2]
	}
	f.poll = cmp.Or(f.poll, polls[seed%uint64(len(polls))])
	f.faultTime = cmp.Or(f.faultTime, faultTimes[seed/6%uint64(len(faultTimes))])
	return f
}

// flags repeat the run.
func (f trialSpec) flags() string {
	flags := fmt.Sprintf("-seed %d -lender %s -poll %s -within %s", f.seed, f.lender, f.poll, f.faultTime)
	if f.favoured != "" {
		flags += fmt.Sprintf(" -favour %q", f.favoured)
	}
	return flags
}

func faultsNamed(word string, all []fault) (named []fault) {
	for _, f := range all {
		if strings.Contains(f.name, word) {
			named = append(named, f)
		}
	}
	return named
}

// chooseFaults lists the favoured ones many times over, since some failures take the same few again and again.
// Half the runs on Kubernetes have favourites of their own.
func (tr *trial) chooseFaults() []fault {
	all := faultsOn[tr.spec.lender]
	var favoured []fault
	if words := tr.spec.favoured; words != "" {
		for word := range strings.SplitSeq(words, ",") {
			favoured = append(favoured, faultsNamed(word, all)...)
		}
	} else if tr.Kube != nil && tr.flip() {
		favoured = []fault{pick(tr, kubeFaults...), pick(tr, all...), pick(tr, all...)}
	}
	return slices.Concat(all, slices.Repeat(favoured, 2*len(all)/max(1, len(favoured))))
}
