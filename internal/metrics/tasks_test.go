package metrics_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/metrics"
	"github.com/jmsg-relay/jmsg/model"
)

func TestOnlyTheLargestMissionsHaveSeriesOfTheirOwn(t *testing.T) {
	var levels metrics.Levels
	for n := range int64(253) {
		levels.Tasks = append(levels.Tasks, model.TaskCount{Mission: fmt.Sprint("m", n), State: model.TaskQueued, Count: n + 1})
	}
	answer := httptest.NewRecorder()
	metrics.New("test", func() metrics.Levels { return levels }).ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	scraped := answer.Body.String()
	assert.Equal(t, 251*6, strings.Count(scraped, "jmsg_tasks{"))
	for _, series := range []string{`{mission="",state="queued"} 6`, `{mission="m3",state="queued"} 4`, `{mission="m3",state="failed"} 0`} {
		assert.Contains(t, scraped, "jmsg_tasks"+series+"\n")
	}
}
