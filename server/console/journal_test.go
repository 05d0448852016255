package console_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

func TestAHistoryThatIsBehindIsShown(t *testing.T) {
	testrig.Slow(t)
	t.Parallel()
	settings, consumer := nodetest.Servers(t), testrig.NewConsumer(t)
	var database *testrig.Proxy
	database, settings.MySQLDSN = testrig.ProxyDSN(t, settings.MySQLDSN)
	n := nodetest.Start(t, settings)
	n.Subscribe("order", consumer.URL)
	database.Refuse()
	n.Send("order", "")
	w := newWindow(t, n.URL)
	w.sees("The database is away", "while others are delivered", "The history is behind", "1 batch of outcomes")
	w.inspect("journal")
	require.Equal(t, 1, consumer.Count())
}
