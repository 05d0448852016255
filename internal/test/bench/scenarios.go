package main

import (
	"fmt"
	"slices"
)

// scenario is a group of targets that can be chosen by name.
type scenario struct {
	name, about string
	targets     []target
}

// target is a limit on one figure of a trial, alone or beside the same figure of a yardstick.
type target struct {
	label              string
	subject, yardstick *trial
	figure             figure
	limit              limit
}

var (
	bareLoop      = &trial{name: "bare loop", run: drainBare}
	fullDrain     = &trial{name: "drain", run: drain{}.run}
	pruningDrain  = &trial{name: "drain, pruning", run: drainWhilePruning}
	randomDrain   = &trial{name: "drain, random bodies", run: drain{random: true}.run}
	failuresDrain = &trial{name: "drain, failures only", run: drain{failuresOnly: true}.run}
	keyedDrain    = &trial{name: "drain, keyed", run: drain{keyed: true}.run}
	batchedDrain  = &trial{name: "drain, batches of 500", run: drain{batchSize: 500}.run}
	fanOutDrain   = &trial{name: "drain, three consumers", run: drain{consumers: 3}.run}
	crowdedDrain  = &trial{name: "drain, large configuration", run: drain{crowded: true}.run}
	patternDrain  = &trial{name: "drain, patterns", run: drain{patterned: true}.run}
	crowdedIdle   = &trial{name: "idle, large configuration", run: idleCrowded}
	longDrain     = &trial{name: "drain, ten times as many", run: drain{times: 10}.run}

	historyDrain = &trial{name: "drain, large history", run: drainBesideHistory}
	historyPages = &trial{name: "pages, large history", run: readPages}

	parkedDrain  = &trial{name: "drain, large paused backlog", run: drainBesideBacklog}
	smallBacklog = &trial{name: "backlog, a tenth", run: drainSmallBacklog}
	largeBacklog = &trial{name: "backlog, large", run: drainLargeBacklog}

	bareSends = &trial{name: "sends, bare handler", run: sendBare}
	restSends = &trial{name: "sends", run: sendREST}

	bareDelay = &trial{name: "paced, bare handler and loop", run: paceBare}
	jmsgDelay = &trial{name: "paced", run: pace{}.run}

	besideHanging      = &trial{name: "paced, beside hanging", run: pace{neighbour: hangingPath, qos: 256}.run}
	besideSlow         = &trial{name: "paced, beside 800 ms", run: pace{neighbour: slowPath, qos: 256}.run}
	besideHangingQOS10 = &trial{name: "paced, beside hanging, QOS 10", run: pace{neighbour: hangingPath, qos: 10}.run}
	besideSlowQOS10    = &trial{name: "paced, beside 800 ms, QOS 10", run: pace{neighbour: slowPath, qos: 10}.run}

	pourNeighbour  = &trial{name: "quiet, beside a pour", run: besidePour}
	largeNeighbour = &trial{name: "quiet, beside large bodies", run: besideLargeBodies}
	rowsNeighbour  = &trial{name: "quiet, beside many rows", run: besideManyRows}
	largeResumed   = &trial{name: "backlog, large bodies", run: resumeLargeBodies}

	adaptiveFlood = &trial{name: "narrow consumer, adaptive", run: overwhelm{adaptive: true}.run}
	fixedFlood    = &trial{name: "narrow consumer", run: overwhelm{}.run}

	serversThrough  = &trial{name: "send to receipt", run: throughServers}
	embeddedThrough = &trial{name: "send to receipt, embedded", run: throughEmbedded}
)

var scenarios = []scenario{
	{"drain", "a full queue, with full history", []target{
		{"Drain, full history", fullDrain, bareLoop, rate, ratioAtLeast(0.72)},
		{"Stored for a delivered event", fullDrain, nil, stored, under(500)},
		{"Memory while draining", fullDrain, nil, memory, under(100)},
	}},
	{"pruning", "the same while retention deletes as fast as the drain writes", []target{
		{"Drain, pruning", pruningDrain, bareLoop, rate, ratioAtLeast(0.65)},
		{"Pruning keeps up", pruningDrain, nil, growth, under(10)},
		{"Memory while pruning", pruningDrain, nil, memory, under(100)},
	}},
	{"random", "the same with bodies that are random", []target{
		{"Drain, random bodies", randomDrain, bareLoop, rate, ratioAtLeast(0.54)},
		{"Memory, random bodies", randomDrain, nil, memory, under(100)},
	}},
	{"failures", "the same with History = failures", []target{
		{"Drain, History = failures", failuresDrain, bareLoop, rate, ratioAtLeast(0.9)},
	}},
	{"keyed", "the same with an idempotency key on every message", []target{
		{"Drain, idempotency keys", keyedDrain, bareLoop, rate, ratioAtLeast(0.45)},
	}},
	{"batches", "the same with BatchSize 500", []target{
		{"Drain, batches of 500", batchedDrain, fullDrain, rate, ratioAtLeast(1.5)},
		{"Memory, batches of 500", batchedDrain, nil, memory, under(100)},
	}},
	{"fanout", "the same with three consumers, in deliveries", []target{
		{"Drain, three consumers", fanOutDrain, bareLoop, rate, ratioAtLeast(0.6)},
	}},
	{"config", "the same with 400 names, 265 consumers and 50 queues; and idle", []target{
		{"Drain, large configuration", crowdedDrain, fullDrain, rate, ratioAtLeast(0.9)},
		{"Idle, large configuration", crowdedIdle, nil, load, under(2)},
	}},
	{"patterns", "the same over 2,000 names, which 200 patterns take to 200 URLs", []target{
		{"Drain, 2,000 names and 200 patterns", patternDrain, fullDrain, rate, ratioAtLeast(0.9)},
	}},
	{"history", "the same with -large messages in the history", []target{
		{"Drain, large history", historyDrain, fullDrain, rate, ratioAtLeast(0.8)},
	}},
	{"pages", "pages, lists and a scrape, with -large messages in the history", []target{
		{"Slowest page, large history", historyPages, nil, slowest, under(300)},
	}},
	{"paused", "a drain beside -large deliveries that wait for a paused consumer", []target{
		{"Drain, large paused backlog", parkedDrain, fullDrain, rate, ratioAtLeast(0.9)},
		{"Memory, large paused backlog", parkedDrain, fullDrain, memory, ratioAtMost(1.1)},
	}},
	{"backlog", "resuming a consumer with -large deliveries, and with a tenth of them", []target{
		{"Backlog, large", largeBacklog, bareLoop, rate, ratioAtLeast(0.55)},
		{"Backlog, large beside a tenth", largeBacklog, smallBacklog, rate, ratioAtLeast(0.9)},
		{"Memory, large backlog beside a tenth", largeBacklog, smallBacklog, memory, ratioAtMost(1.1)},
	}},
	{"memory", "a drain of ten times -size", []target{
		{"Memory, ten times the drain", longDrain, fullDrain, memory, ratioAtMost(1.1)},
		{"Memory, ten times the drain", longDrain, nil, memory, under(100)},
	}},
	{"rest", "sends over 64 connections", []target{
		{"REST sends", restSends, bareSends, rate, ratioAtLeast(0.8)},
	}},
	{"delay", "from send to receipt at 500 a second", []target{
		{"Delay from send to receipt", jmsgDelay, bareDelay, p99, within(5)},
	}},
	{"isolation", "the same beside a consumer that hangs or is slow", []target{
		{"Delay beside a hanging consumer", besideHanging, nil, p99, under(100)},
		{"Delay beside one of 800 ms", besideSlow, nil, p99, under(100)},
		{"Delay beside a hanging one, QOS 10", besideHangingQOS10, nil, p99, under(100)},
		{"Delay beside one of 800 ms, QOS 10", besideSlowQOS10, nil, p99, under(100)},
	}},
	{"pour", "a quiet name's delay while 40,000 messages pour into its queue for a paused consumer", []target{
		{"Delay beside a pour", pourNeighbour, nil, p99, under(3000)},
	}},
	{"heavy", "the same while another queue writes 250 bodies of 4 MiB, or 400,000 backlog rows", []target{
		{"Delay beside large bodies", largeNeighbour, nil, p99, under(1000)},
		{"Repeats beside large bodies", largeNeighbour, nil, repeats, under(1)},
		{"Delay beside many rows", rowsNeighbour, nil, p99, under(1000)},
		{"Repeats beside many rows", rowsNeighbour, nil, repeats, under(1)},
	}},
	{"bytes", "resuming 40 consumers that each wait for 32 bodies of 4 MiB", []target{
		// The manual's formula, for the default max-inflight-bytes and one queue with such bodies.
		{"Memory, backlog of large bodies", largeResumed, nil, memory, under(100 + 2*128 + 3*4)},
	}},
	{"adaptive", "200 requests at once for a consumer that takes 20, with Adaptive and without", []target{
		{"Adaptive, capacity used", adaptiveFlood, fixedFlood, capacityUsed, over(80)},
		{"Adaptive, requests refused", adaptiveFlood, fixedFlood, refusals, under(5)},
	}},
	{"embedded", "from send to receipt with 64 senders, on both back ends", []target{
		{"Embedded, send to receipt", embeddedThrough, serversThrough, rate, ratioAtLeast(0.5)},
	}},
}

func chooseScenarios(names []string) ([]scenario, error) {
	for _, name := range names {
		if !slices.ContainsFunc(scenarios, func(s scenario) bool { return s.name == name }) {
			return nil, fmt.Errorf("there is no scenario %q: -help lists them, and flags come first", name)
		}
	}
	return slices.DeleteFunc(slices.Clone(scenarios), func(s scenario) bool {
		return len(names) > 0 && !slices.Contains(names, s.name)
	}), nil
}
