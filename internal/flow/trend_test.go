package flow

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/model"
)

func TestATrendGoesByTheLatestAttemptAndByHalfOfTheLatestMessages(t *testing.T) {
	// F fails and S succeeds, each with a new message. In lower case they retry the message before.
	for attempts, failing := range map[string]bool{
		"":                                  false,
		"SSS":                               false,
		"SSF":                               true,
		"FFFS":                              false,
		strings.Repeat("F", 9) + "S":        false,
		strings.Repeat("F", 19) + "S":       true,
		strings.Repeat("F", 19) + "SS":      true,
		strings.Repeat("F", 19) + "SSS":     false,
		strings.Repeat("FS", 30):            true,
		strings.Repeat("FSSS", 30) + "FS":   false,
		"F" + strings.Repeat("f", 30) + "s": false,
		"F" + strings.Repeat("f", 30) + "S": false,
		strings.Repeat("Fs", 30):            false,
	} {
		var (
			trend   Trend
			health  model.Health
			message model.ID
		)
		for i, attempt := range attempts {
			if attempt == 'F' || attempt == 'S' {
				message = model.NewID()
			}
			outcome := Outcome{Message: message, At: time.Unix(int64(i), 0)}
			if attempt == 'F' || attempt == 'f' {
				outcome.Error = "answered 500"
			}
			trend.Add(outcome)
		}
		trend.Describe(&health)
		assert.Equal(t, failing, !health.FailingSince.IsZero(), attempts)
		assert.Equal(t, failing, health.Error != "", attempts)
	}
}
