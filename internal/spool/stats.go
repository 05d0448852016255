package spool

import "fmt"

// Stats describe a sender.
type Stats struct {
	// Queued, Spooled and Failed count sends by their result, and Resent the entries that have left the spool.
	Queued  int64 `json:"queued"`
	Spooled int64 `json:"spooled"`
	Failed  int64 `json:"failed"`
	Resent  int64 `json:"resent"`
	// Messages wait in the spool now, in files of Bytes in all.
	Messages int64 `json:"messages"`
	Bytes    int64 `json:"bytes"`
	// Away says why the broker is taken to be away, if it is.
	Away string `json:"away,omitempty"`
	// Held lists up to 100 names whose entries the broker did not take at the last try.
	Held []Held `json:"held,omitempty"`
}

// Held is a name whose entries stay in the spool although the broker is there.
type Held struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// Stats describes the sender now.
func (s *Sender) Stats() Stats {
	stats := Stats{Queued: s.queued.Load(), Spooled: s.spooled.Load(), Failed: s.failed.Load(), Resent: s.resent.Load()}
	if s.spool != nil {
		stats.Messages, stats.Bytes = s.spool.Size()
	}
	if cause := s.outage.cause(); cause != nil {
		stats.Away = cause.Error()
	}
	if held := s.held.Load(); held != nil {
		stats.Held = append(stats.Held, *held...)
	}
	return stats
}

func (s *Stats) obstacle() string {
	switch {
	case s.Away != "":
		return s.Away
	case len(s.Held) > 0:
		return fmt.Sprintf("%q is held: %s", s.Held[0].Name, s.Held[0].Reason)
	}
	return "they are being sent"
}
