package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// plan is what a campaign is to do.
type plan struct {
	rate   float64
	faults []*fault
	// messages is how many must be accepted. The load goes on after the last fault until they are.
	messages int
	soak     bool
}

func newPlan(o options) (p plan, err error) {
	var times func(*fault) int
	switch o.size {
	case "short":
		p.rate, times = 300, (*fault).timesInShort
	case "full", "round":
		p.rate, p.messages, times = 600, 1_000_000, func(f *fault) int { return f.timesInFull }
	case "soak":
		p.rate, p.soak, times = 50, true, func(*fault) int { return 0 }
	default:
		return p, fmt.Errorf("the size %q is not short, round, full, soak or proof", o.size)
	}
	if o.rate < 0 || o.rate > 0 && o.rate < minRate {
		return p, fmt.Errorf("the rate must be at least %d", minRate)
	}
	if o.rate > 0 {
		// A size's number of messages fills its time only at its own rate.
		p.rate, p.messages = o.rate, 0
	}
	switch o.only {
	case "":
		if p.faults = shuffled(o.seed, times); o.size == "round" {
			p.faults, p.messages = p.faults[:len(p.faults)/2], p.messages/2
		}
	case "all":
		p.faults, p.messages = shuffled(o.seed, func(*fault) int { return 1 }), 0
	default:
		p.messages = 0
		p.faults, err = named(o.only)
	}
	return p, err
}

// minRate keeps even the rarest route busy enough to show when it resumes.
const minRate = 50

func shuffled(seed uint64, times func(*fault) int) (faults []*fault) {
	for _, f := range catalogue {
		faults = append(faults, slices.Repeat([]*fault{f}, times(f))...)
	}
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	return faults
}

func named(list string) (faults []*fault, err error) {
	var names []string
	for _, f := range catalogue {
		names = append(names, f.name)
	}
	for name := range strings.SplitSeq(list, ",") {
		i := slices.Index(names, strings.TrimSpace(name))
		if i < 0 {
			return nil, fmt.Errorf("there is no fault %q; there are: %s", name, strings.Join(names, ", "))
		}
		faults = append(faults, catalogue[i])
	}
	return faults, nil
}
