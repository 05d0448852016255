package caller

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestRetryAfterIsSecondsOrADateUpToAnHour(t *testing.T) {
	now := time.Now().UTC().Truncate(time.Second)
	for value, want := range map[string]time.Duration{
		"3": 3 * time.Second, "1e300": time.Hour, "Inf": time.Hour, "NaN": 0, "-1": 0, "soon": 0, "": 0,
		now.Add(time.Minute).Format(http.TimeFormat): time.Minute, now.Add(-time.Minute).Format(http.TimeFormat): 0,
	} {
		assert.Equal(t, want, parseRetryAfter(value, now), value)
	}
}
