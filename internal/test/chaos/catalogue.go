package main

import "time"

// fault is one way to upset the cluster.
type fault struct {
	name string
	// timesInFull is how often the full run has it, and inShort whether the short run does.
	timesInFull int
	inShort     bool
	promise
	// inject returns at the moment from which recovery is timed. That is when the broken part is
	// back, unless the rest must do without it: then it sets the trial's mend.
	inject func(*trial) error
}

func (f *fault) timesInShort() int {
	if f.inShort {
		return 1
	}
	return 0
}

// promise is what must hold beside no loss and no misorder.
type promise struct {
	// resume limits the time until every route delivers again, and catchUp, if set, that until
	// all earlier messages are delivered.
	resume, catchUp time.Duration
	repeats         int
}

const (
	// unrecorded bounds one node's unrecorded deliveries: a prefetch of the main queue, and one for
	// what is leased or comes from the other queues, which have a tenth of the load together.
	unrecorded = 2 * prefetch

	afterReturn = 10 * time.Second
	afterDeath  = 45 * time.Second
)

var (
	nodeLoss = promise{resume: afterDeath, catchUp: afterDeath, repeats: unrecorded}
	// An outage meets both nodes.
	outage     = promise{resume: afterReturn, repeats: 2 * unrecorded}
	senderLoss = promise{resume: afterReturn, repeats: largestBatch}
	harmless   = promise{resume: afterReturn}
	// While a name moves, both queues may get a message.
	move = promise{resume: afterReturn, repeats: prefetch}
	// An open breaker probes up to 30 s apart.
	badConsumer = promise{resume: afterDeath, repeats: 2 * unrecorded}
)

var catalogue = []*fault{
	{"none", 1, true, harmless, func(t *trial) error { return t.hold(5, 5)() }},

	{"kill-node", 2, false, nodeLoss, killNode},
	{"kill-busy-node", 2, true, nodeLoss, killBusyNode},
	{"freeze-node", 2, false, nodeLoss, freezeNode},
	{"freeze-node-briefly", 3, false, outage, freezeNodeBriefly},
	{"kill-node-25-times", 1, false, outage, killNodeOverOneMessage},
	{"rolling-restart", 4, true, harmless, rollingRestart},
	{"kill-sender", 7, true, senderLoss, killSender},
	{"kill-spooling-sender", 3, false, outage, killSpoolingSender},
	{"freeze-sender", 5, false, senderLoss, freezeSender},
	{"kill-worker", 3, false, senderLoss, killWorker},

	{"kill-broker", 2, false, outage, killBroker((*trial).follower)},
	{"kill-leader", 3, true, outage, killBroker((*trial).leader)},
	{"kill-all-brokers", 2, false, outage, killAllBrokers},
	{"freeze-broker", 1, false, outage, freezeBroker((*trial).follower)},
	{"freeze-leader", 2, false, outage, freezeBroker((*trial).leader)},
	{"freeze-all-brokers", 1, false, outage, freezeAllBrokers},
	{"wipe-brokers", 1, false, outage, wipeBrokers},
	{"memory-alarm", 2, true, outage, memoryAlarm},
	{"delete-binding", 4, true, outage, deleteBinding},
	{"unwritable-spool", 2, true, outage, unwritableSpool},
	{"cut-broker", 6, true, outage, cut(brokerLine)},
	{"stall-broker", 3, false, outage, stall(brokerLine)},
	{"slow-broker", 3, false, outage, slow(brokerLine)},

	{"kill-mysql", 2, true, outage, killDatabase},
	{"freeze-mysql", 2, false, outage, freezeDatabase},
	{"mysql-away-2-minutes", 1, false, outage, databaseAway},
	{"mysql-read-only-2-minutes", 1, false, outage, databaseReadOnly(2 * time.Minute)},
	{"mysql-read-only", 1, true, outage, databaseReadOnly(12 * time.Second)},
	{"cut-mysql", 3, false, outage, cut(databaseLine)},
	{"stall-mysql", 2, false, outage, stall(databaseLine)},
	{"slow-mysql", 3, false, outage, slow(databaseLine)},
	{"lose-commit-answer", 3, true, outage, loseCommitAnswer},

	{"change-settings", 5, false, harmless, changeSettings},
	{"move-name", 4, true, move, moveName},
	{"new-queue-broker-down", 1, false, outage, newQueueWithBrokerDown},

	{"consumer-hangs", 2, false, badConsumer, misbehave(hang)},
	{"consumer-resets", 2, false, badConsumer, misbehave(reset)},
	{"consumer-drips", 2, false, badConsumer, misbehave(drip)},
	{"consumer-floods", 2, true, badConsumer, misbehave(flood)},
}
