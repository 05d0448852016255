package outboxcmd

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/jmsg-relay/jmsg/client/outbox"
)

const (
	backlogTimeout = 3 * time.Second
	httpTimeout    = 10 * time.Second
)

// serve answers the health checks and the metrics, until the server is closed.
func serve(address string, box *outbox.Outbox, db *sql.DB, logger *slog.Logger) (*http.Server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{box, db}, collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	routes := http.NewServeMux()
	// Each scrape reads the table, and the rounds need a connection too.
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 2}))
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !isWorking(box.Stats()) {
			// The route needs no token, so it names no host or user.
			http.Error(w, "the outbox is not being forwarded; the log says why", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	server := &http.Server{Handler: routes, ReadTimeout: httpTimeout, WriteTimeout: httpTimeout, IdleTimeout: 2 * time.Minute}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			logger.Error("health checks and metrics are no longer served", "error", err)
		}
	}()
	return server, nil
}

func isWorking(stats outbox.Stats) bool { return stats.Rounds > 0 && stats.Trouble == "" }

var (
	sentDesc       = prometheus.NewDesc("jmsg_outbox_sent_total", "Rows that this forwarder has sent and deleted.", nil, nil)
	turnedDownDesc = prometheus.NewDesc("jmsg_outbox_turned_down_total", "Times that this forwarder has put off a row.", nil, nil)
	upDesc         = prometheus.NewDesc("jmsg_outbox_up", "1 if this forwarder's last round worked.", nil, nil)
	rowsDesc       = prometheus.NewDesc("jmsg_outbox_rows", "Committed rows in the table.", nil, nil)
	failingDesc    = prometheus.NewDesc("jmsg_outbox_failing_rows", "Rows that have a last_error.", nil, nil)
	oldestDesc     = prometheus.NewDesc("jmsg_outbox_oldest_seconds", "Age of the oldest row.", nil, nil)
)

// collector leaves out the table's figures while they cannot be read.
type collector struct {
	box *outbox.Outbox
	db  *sql.DB
}

func (collector) Describe(to chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{sentDesc, turnedDownDesc, upDesc, rowsDesc, failingDesc, oldestDesc} {
		to <- desc
	}
}

func (c collector) Collect(to chan<- prometheus.Metric) {
	stats, up := c.box.Stats(), 0.0
	if isWorking(stats) {
		up = 1
	}
	to <- prometheus.MustNewConstMetric(sentDesc, prometheus.CounterValue, float64(stats.Sent))
	to <- prometheus.MustNewConstMetric(turnedDownDesc, prometheus.CounterValue, float64(stats.TurnedDown))
	to <- prometheus.MustNewConstMetric(upDesc, prometheus.GaugeValue, up)

	ctx, cancel := context.WithTimeout(context.Background(), backlogTimeout)
	defer cancel()
	backlog, err := c.box.Backlog(ctx, c.db)
	if err != nil {
		return
	}
	to <- prometheus.MustNewConstMetric(rowsDesc, prometheus.GaugeValue, float64(backlog.Rows))
	to <- prometheus.MustNewConstMetric(failingDesc, prometheus.GaugeValue, float64(backlog.Failing))
	if backlog.Oldest.Valid {
		to <- prometheus.MustNewConstMetric(oldestDesc, prometheus.GaugeValue, backlog.Oldest.V.Seconds())
	}
}
