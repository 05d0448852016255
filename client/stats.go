package client

// Stats describe a client at one moment.
type Stats struct {
	// Queued, Spooled and Failed count the sends since New, by their result.
	Queued, Spooled, Failed int64
	// Away says why the broker, or every node, is taken to be away. It is empty otherwise.
	Away  string
	Pool  PoolStats
	Spool SpoolStats
}

// PoolStats describe the connections.
type PoolStats struct {
	// Connections are open now, and InFlight calls are using them.
	Connections, InFlight int
	// Dials counts the connections ever opened.
	Dials int64
	// Blocked says that the broker takes no messages, because of a memory or disk alarm.
	Blocked bool
}

// SpoolStats describe the spool.
type SpoolStats struct {
	// Messages wait now, in files of Bytes in all.
	Messages, Bytes int64
	// Resent counts the messages that have left it since New.
	Resent int64
	// Held lists up to 100 names whose messages were turned down at the last try.
	Held []HeldName
}

// HeldName is a name whose messages stay in the spool, as when no queue takes it.
type HeldName struct{ Name, Reason string }

// Stats describes the client now.
func (c *Client) Stats() Stats {
	sender := c.sender.Stats()
	stats := Stats{
		Queued: sender.Queued, Spooled: sender.Spooled, Failed: sender.Failed, Away: sender.Away,
		Pool:  PoolStats(c.transport.Stats()),
		Spool: SpoolStats{Messages: sender.Messages, Bytes: sender.Bytes, Resent: sender.Resent},
	}
	for _, held := range sender.Held {
		stats.Spool.Held = append(stats.Spool.Held, HeldName(held))
	}
	return stats
}
