package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

func TestEveryFigureIsReported(t *testing.T) {
	var out strings.Builder
	b := bench{out: &out, url: testrig.AMQP(t), dir: t.TempDir(), senders: 4, bodyBytes: 10, repeats: 1, messages: 20, lone: 3, resend: 50}
	require.NoError(t, b.measureAll())
	for _, line := range []string{"concurrent sends", "a lone send", "spooling", "resending 50: .* to 0 bytes", "live heap"} {
		require.Regexp(t, "(?m)^"+line+".*: (met|MISSED)$", out.String())
	}
}
