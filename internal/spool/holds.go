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

func (h *holds) add(m *model.Message, err error) {
	refused := errors.Is(err, model.ErrUnavailable)
	h.orderKeys = h.orderKeys || refused && m.OrderKey != ""
	if h.names == nil {
		h.names = map[string]hold{}
	}
	if key := model.NameKey(m.Name); len(h.names) < maxHolds && !h.names[key].whole {
		h.names[key] = hold{err: err, whole: refused || errors.Is(err, model.ErrUnknownMessage)}
	}
}

// skips reports whether an entry must wait, and if so makes those that must not overtake it wait too.
func (h *holds) skips(m *model.Message) bool {
	if h.orderKeys && m.OrderKey != "" {
		return true
	}
	held := h.names[model.NameKey(m.Name)]
	if held.whole {
		h.add(m, held.err)
	}
	return held.whole
}

// skipsAll reports whether a segment need not be read.
func (h *holds) skipsAll(names nameSet) bool {
	if names.tooMany || len(names.keys) == 0 {
		return false
	}
	refused := false
	for _, key := range names.keys {
		if !h.names[key].whole {
			return false
		}
		refused = refused || errors.Is(h.names[key].err, model.ErrUnavailable)
	}
	h.orderKeys = h.orderKeys || refused && names.ordered
	return true
}

func (h *holds) list() []Held {
	names := slices.Sorted(maps.Keys(h.names))
	var list []Held
	for _, name := range names[:min(len(names), maxHoldsShown)] {
		list = append(list, Held{Name: name, Reason: h.names[name].err.Error()})
	}
	return list
}
