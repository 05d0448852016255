package spool

import (
	"errors"
	"maps"
	"slices"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	// maxHolds bounds the memory. Names past it are only tried more often.
	maxHolds      = 10_000
	maxHoldsShown = 100
)

// holds are what the broker has turned down since the last tick, and so is not offered again before the next.
type holds struct {
	names map[string]hold
	// orderKeys says that an entry with an order key waits for a queue to accept it. Then all
	// such entries wait, which keeps order without a list of keys.
	orderKeys bool
}

type hold struct {
	err error
	// whole says that every entry of the name would fare the same.
	whole bool
}

func (h *holds) add(k kind, err error) {
	refused := errors.Is(err, model.ErrUnavailable)
	h.orderKeys = h.orderKeys || refused && k.ordered
	if h.names == nil {
		h.names = map[string]hold{}
	}
	if len(h.names) < maxHolds && !h.names[k.nameKey].whole {
		h.names[k.nameKey] = hold{err: err, whole: refused || errors.Is(err, model.ErrUnknownMessage)}
	}
}

// skips reports whether an entry must wait, and if so makes those that must not overtake it wait too.
func (h *holds) skips(k kind) bool {
	if h.orderKeys && k.ordered {
		return true
	}
	held := h.names[k.nameKey]
	if held.whole {
		h.add(k, held.err)
	}
	return held.whole
}

// skipsAll reports whether a segment need not be read.
func (h *holds) skipsAll(set kindSet) bool {
	return !set.tooMany && len(set.kinds) > 0 && !slices.ContainsFunc(set.kinds, func(k kind) bool { return !h.skips(k) })
}

func (h *holds) list() []Held {
	names := slices.Sorted(maps.Keys(h.names))
	var list []Held
	for _, name := range names[:min(len(names), maxHoldsShown)] {
		list = append(list, Held{Name: name, Reason: h.names[name].err.Error()})
	}
	return list
}
