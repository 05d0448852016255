package metrics

import (
	"net/http"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
)

// Subject is what a series is about, by its labels. A label that it lacks is empty.
type Subject struct{ Name, Consumer, Queue, Mission, Schedule string }

func subjectOf(series *dto.Metric) (s Subject) {
	for _, label := range series.GetLabel() {
		switch label.GetName() {
		case "name":
			s.Name = label.GetValue()
		case "consumer":
			s.Consumer = label.GetValue()
		case "queue":
			s.Queue = label.GetValue()
		case "mission":
			s.Mission = label.GetValue()
		case "schedule":
			s.Schedule = label.GetValue()
		}
	}
	return s
}

// Narrowed answers a scrape with only the series that keep lets through.
func (m *Metrics) Narrowed(keep func(Subject) bool) http.Handler {
	narrowed := func(all prometheus.Gatherer) http.Handler {
		return handlerFor(prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
			families, err := all.Gather()
			return slices.DeleteFunc(families, func(family *dto.MetricFamily) bool {
				family.Metric = slices.DeleteFunc(family.Metric, func(series *dto.Metric) bool { return !keep(subjectOf(series)) })
				return len(family.Metric) == 0
			}), err
		}))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case m.narrowedScrapes <- struct{}{}:
			defer func() { <-m.narrowedScrapes }()
			byDetail(w, r, narrowed(m.standard.series), narrowed(m.full.series))
		default:
			http.Error(w, "too many scrapes at once; try again", http.StatusServiceUnavailable)
		}
	})
}
