package main

import "errors"

func allParked(int) string { return parkedName }

// parkedSite has a large backlog for a paused consumer.
func (b *bench) parkedSite() (s *site, err error) {
	if b.parked == nil {
		b.parked, err = b.filledSite(b.large, allParked)
	}
	return b.parked, err
}

func drainBesideBacklog(b *bench) (result, error) {
	s, err := b.parkedSite()
	if err != nil {
		return nil, err
	}
	return drain{}.on(s)
}

func drainLargeBacklog(b *bench) (result, error) {
	s, err := b.parkedSite()
	if err != nil {
		return nil, err
	}
	b.parked = nil
	return s.resumeAndRemove(b.large)
}

func drainSmallBacklog(b *bench) (result, error) {
	s, err := b.filledSite(b.large/10, allParked)
	if err != nil {
		return nil, err
	}
	return s.resumeAndRemove(b.large / 10)
}

// resumeAndRemove times the backlog of a site that was filled with count deliveries.
func (s *site) resumeAndRemove(count int) (r result, err error) {
	if err = execute(s.dsn, "UPDATE MessageConsumersConfig SET Paused = 0"); err == nil {
		r, err = s.timeDeliveries(&s.node.Process, count/copies*copies, 1)
	}
	return r, errors.Join(err, s.remove())
}
