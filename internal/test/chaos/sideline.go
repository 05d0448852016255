package main

import (
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	nameRecalled = "recalled"
	nameTick     = "tick"
)

// sideline is the work beside the counted messages: early cancels, erasures, a schedule and jmsg's own events.
type sideline struct {
	ledger *ledger
	// tickIDs has the ID under which each tick's time first came.
	tickIDs                          sync.Map
	recalled, erased, ticks, alerted atomic.Int64
}

func configureSideline(db *sql.DB, serverURL string) error {
	_, names := db.Exec("INSERT INTO MessageConfig (MessageName, ExchangeName, Priority) VALUES (?, ?, 'main'), (?, ?, 'main')",
		nameRecalled, exchange, nameTick, exchange)
	_, consumers := db.Exec("INSERT INTO MessageConsumersConfig (MessageName, URL) VALUES (?, ?), (?, ?), ('jmsg.*', ?)",
		nameRecalled, serverURL+"/recalled", nameTick, serverURL+"/tick", serverURL+"/alert")
	_, schedule := db.Exec("INSERT INTO MessageSchedule (ScheduleName, MessageName, Cron) VALUES ('clock', ?, '@every 1s')", nameTick)
	return errors.Join(names, consumers, schedule)
}

func (s *sideline) serve(routes *http.ServeMux) {
	routes.HandleFunc("POST /recalled", func(_ http.ResponseWriter, r *http.Request) {
		s.ledger.flaw("the cancelled message %s was delivered", r.Header.Get(model.HeaderID))
	})
	routes.HandleFunc("POST /tick", func(_ http.ResponseWriter, r *http.Request) {
		at, id := r.Header.Get("Jmsg-Meta-Scheduled-For"), r.Header.Get(model.HeaderID)
		if first, seen := s.tickIDs.LoadOrStore(at, id); !seen {
			s.ticks.Add(1)
		} else if first != id {
			s.ledger.flaw("the tick of %q has the IDs %s and %s", at, first, id)
		}
	})
	routes.HandleFunc("POST /alert", func(http.ResponseWriter, *http.Request) { s.alerted.Add(1) })
}

func (s *sideline) String() string {
	return fmt.Sprintf("%d messages were cancelled early and %d erased; %d ticks and %d events came",
		s.recalled.Load(), s.erased.Load(), s.ticks.Load(), s.alerted.Load())
}

// busy returns nil once each kind of work has been done.
func (s *sideline) busy() error {
	if min(s.recalled.Load(), s.erased.Load(), s.ticks.Load(), s.alerted.Load()) == 0 {
		return errors.New(s.String())
	}
	return nil
}

// recall sends messages whose keys it has cancelled, so that none may arrive.
func (c *campaign) recall() {
	for n := 0; c.sleep(time.Second/4) == nil; n++ {
		key := fmt.Sprint(nameRecalled, n)
		if postJSON(c.ctx, c.apiURL+"/v1/cancel", struct {
			Name string `json:"name"`
			Key  string `json:"key"`
		}{nameRecalled, key}, nil) != nil {
			continue
		}
		if post(c.ctx, c.apiURL+"/v1/send/"+nameRecalled, http.Header{model.HeaderIdempotencyKey: {key}}, bodyOf(n), nil) == nil {
			c.sideline.recalled.Add(1)
		}
	}
}

// erase takes messages whose history has been checked, so that it cancels no delivery. Most of them lie in blocks.
func (c *campaign) erase(ids []model.ID) {
	const most = 10
	for i := 0; i < len(ids) && c.sleep(time.Second/4) == nil; i += len(ids)/most + 1 {
		var answer struct{ Erased int64 }
		if postJSON(c.ctx, c.apiURL+"/v1/erase", struct {
			ID model.ID `json:"id"`
		}{ids[i]}, &answer) == nil {
			c.sideline.erased.Add(answer.Erased)
		}
	}
}
