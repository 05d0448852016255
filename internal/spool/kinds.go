package spool

import (
	"slices"

	"github.com/jmsg-relay/jmsg/model"
)

// kind is all that decides whether an entry is held.
type kind struct {
	nameKey string
	// ordered says that it has an order key.
	ordered bool
}

func kindOf(m *model.Message) kind { return kind{model.NameKey(m.Name), m.OrderKey != ""} }

// kindSet has the kinds in a segment, in the order of their first entries, so that one with only
// held entries need not be read.
type kindSet struct {
	kinds   []kind
	tooMany bool
}

func (s *kindSet) add(k kind) {
	const limit = 32
	switch {
	case s.tooMany || slices.Contains(s.kinds, k):
	case len(s.kinds) == limit:
		s.kinds, s.tooMany = nil, true
	default:
		s.kinds = append(s.kinds, k)
	}
}

func (s *kindSet) merge(other kindSet) {
	s.tooMany = s.tooMany || other.tooMany
	for _, k := range other.kinds {
		s.add(k)
	}
}
