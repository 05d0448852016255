// Package relay is the scheduler. It reads messages from the broker's queues, decides when each
// consumer gets its request, and acknowledges a message once the store or the journal has it.
//
// # The way of a message
//
// It runs through two files, each from the top:
//
//  1. reader.go takes it from the broker, and makes a delivery for each consumer that wants it.
//     If the message may have been seen before, it reserves its ID.
//  2. delivery.go holds every transition, in the order of a message's life: dispatch, offer, start, finish,
//     record, acknowledge.
//
// On the way it asks these. They answer, and change no delivery's state, so you need not follow them:
//
//   - lane.go: which lane is the delivery's, may it wait or start there, and which starts next?
//   - batch.go, for a consumer with a BatchSize: which batch does it wait in, and when is that ready?
//   - lease.go and expiry.go: is it too late to start?
//   - request.go: what is sent for the deliveries that start together? Without batches, that is one. worker.go has its goroutine.
//   - outcome.go: what does an answer make of a delivery's row?
//   - package caller makes the request, and package recorder writes, and reports back.
//
// The rest runs beside that way. backlog.go claims rows that are due, lease.go renews their leases, queue.go
// takes deliveries off the fast path when they hold up others, and orphans.go finds the rows of deleted consumers.
// config.go compiles a configuration, plan.go puts it in force, and endpoint.go has what the lanes to one URL share.
//
// A lane has a slot for each request that it may have open. Its URL's gate, from package flow, bounds them further.
//
// # The states of a delivery
//
// A delivery in memory is always safe: either its message is unacknowledged, or it has a backlog row under a lease.
// While it "holds the prefetch", its message is not recorded yet. The last one to release it sends the message
// to the recorder, with each delivery's outcome or, for one that is not done, a leased row. So the lease of a
// Leased state begins only then. With History = failures, a message that all consumers took is only acknowledged.
//
//	State          Holds the  Means                                      Goes on to
//	               prefetch
//	New            yes        just made from a message                   Queued, Running, LeasedQueued, Done
//	Queued         yes        waits for a slot, or its batch to fill     Running, LeasedQueued, Done
//	Running        yes        its request is open                        RunningSlow, LeasedRunning, Done
//	RunningSlow    yes        the same, on a place lent to slow lanes    LeasedRunning, Done
//	LeasedQueued   no         waits as Queued does, under a lease        LeasedRunning, Concluded, Done
//	LeasedRunning  no         its request is open                        Concluded, Done
//	Concluded      no         has an outcome that its row lacks          Done
//	Done           no         nothing is left to do on this node
//
// An outcome is "delivered", "dead", or "waiting" with a due time: a retry, or a delivery that is deferred to the backlog.
// A claimed delivery begins as LeasedQueued. One in a batch becomes that when it would hold up others, and keeps its place.
//
// # Locks
//
// Relay.mu guards the plan, and every queue, lane, endpoint, unacknowledged message and delivery. A function
// whose name ends in Locked needs it. Nothing waits while holding it. The recorders and the budget have locks of
// their own, which may be taken under Relay.mu, and never call the relay while they hold them.
package relay
