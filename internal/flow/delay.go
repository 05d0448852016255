package flow

import "time"

// delaySlack is a rise that means nothing, since a busy node or network adds as much.
const delaySlack = 50 * time.Millisecond

// delays sum up the durations of a round's requests.
type delays struct{ mean, quickest time.Duration }

// exceed asks both figures. A few slow messages raise only the mean, and a lack of quick ones only
// the quickest, but a queue in the consumer raises both.
// Within a run of slow rounds the mean decides, or one quick answer would end it with the window left small.
func (d delays) exceed(usual delays, inRun bool) bool {
	return d.mean > 2*usual.mean+delaySlack && (inRun || d.quickest > 2*usual.quickest+delaySlack)
}

// delayWatch tells a consumer that queues its requests from one whose work has just become slower.
type delayWatch struct {
	// usual has the lowest figures of any round, if one is known.
	usual delays
	known bool
	// before is the window's size before a run of slow rounds, and 0 outside one.
	before int
	// markSize and markMean are those of a round in the run. Not of its first, whose window may have been growing.
	markSize int
	markMean time.Duration
}

func (w *delayWatch) strained() bool { return w.before > 0 }

// judge returns the size that a window should have after a round. Slow rounds shrink it.
// If half the size is no quicker, the requests were not the cause, and it gets its size back.
func (w *delayWatch) judge(round delays, size int) int {
	switch {
	case !w.known:
		w.usual, w.known = round, true
		return size
	case !round.exceed(w.usual, w.strained()):
		*w = delayWatch{usual: delays{min(w.usual.mean, round.mean), min(w.usual.quickest, round.quickest)}, known: true}
		return size
	case !w.strained():
		w.before = size
	case w.markSize > 0 && size > max(1, w.markSize/2):
	case w.markSize == 0:
		w.markSize, w.markMean = size, round.mean
	case round.mean < w.markMean*3/4:
		w.before, w.markSize, w.markMean = size, size, round.mean
	default:
		size, *w = max(size, w.before), delayWatch{usual: round, known: true}
		return size
	}
	return max(1, size*3/4)
}
