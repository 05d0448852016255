package main

import (
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// historySite has a large history, of which 2% is dead and 1% waits.
func (b *bench) historySite() (s *site, err error) {
	if b.history == nil {
		b.history, err = b.filledSite(b.large, func(number int) string {
			switch number % 100 {
			case 1:
				return parkedName
			case 2, 52:
				return doomedName
			}
			return messageName
		})
	}
	return b.history, err
}

func drainBesideHistory(b *bench) (result, error) {
	s, err := b.historySite()
	if err != nil {
		return nil, err
	}
	return drain{}.on(s)
}

// readPages times each page once, the first time that this process of the node is asked for it.
func readPages(b *bench) (result, error) {
	s, err := b.historySite()
	if err != nil {
		return nil, err
	}
	paths, err := s.pages()
	if err != nil {
		return nil, err
	}
	if err := s.node.Start(); err != nil {
		return nil, err
	}
	b.settle()
	r := result{}
	for _, path := range paths {
		began := time.Now()
		if err := s.node.Probe(path); err != nil {
			return nil, errors.Join(err, s.node.Stop())
		}
		took := milliseconds(time.Since(began))
		r[slowest] = max(r[slowest], took)
		fmt.Printf("%24.1f ms  %s\n", took, path)
	}
	return r, s.node.Stop()
}

// pages are what the console, the command line and Prometheus ask for. They
// include filters that match little or nothing, which are the hard ones.
func (s *site) pages() ([]string, error) {
	var oldest []byte
	var healthy, failing int
	err := errors.Join(
		queryRow(s.dsn, "SELECT id FROM jmsg_messages ORDER BY sent_at LIMIT 1", &oldest),
		queryRow(s.dsn, "SELECT ID FROM MessageConsumersConfig WHERE MessageName = '"+messageName+"'", &healthy),
		queryRow(s.dsn, "SELECT ID FROM MessageConsumersConfig WHERE MessageName = '"+doomedName+"'", &failing))
	if err != nil {
		return nil, err
	}
	message := "/v1/messages/" + model.ID(oldest).String()
	earlier := url.QueryEscape(time.Now().Add(-8 * time.Hour).UTC().Format(time.RFC3339))
	paths := []string{"/v1/status", "/metrics", "/v1/config/messages", "/v1/config/consumers", message, message + "/body"}
	for _, filter := range []string{
		"", "name=" + doomedName, "name=absent", "until=" + earlier, "name=" + messageName + "&state=dead",
		"state=waiting", "state=dead", "state=delivered", "state=cancelled",
	} {
		paths = append(paths, "/v1/messages?"+filter, "/v1/deliveries?"+filter)
	}
	return append(paths,
		"/v1/messages?key=absent",
		fmt.Sprintf("/v1/deliveries?consumer=%d", healthy),
		fmt.Sprintf("/v1/deliveries?consumer=%d&state=dead", healthy),
		fmt.Sprintf("/v1/deliveries?consumer=%d&state=delivered", failing),
	), nil
}
