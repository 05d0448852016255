package api

import (
	"container/list"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// A body's buffer starts at firstBufferBytes and grows only when it is full, so what a sender declares costs nothing.
const (
	firstBufferBytes = 4 << 10

	// Buffers of up to smallBodyBytes never wait. While their bodies arrive they count against
	// maxSmallBytes, each with what its connection takes, and past that the most stalled is cut off.
	smallBodyBytes  = 64 << 10
	connectionBytes = 20 << 10
	maxSmallBytes   = 64 << 20

	// Larger buffers count against maxLargeBytes until their requests end.
	// Bodies of more than modestBodyBytes leave modestRoomBytes of that to the others.
	maxLargeBytes   = 32 << 20
	modestBodyBytes = 1 << 20
	modestRoomBytes = 4 << 20
	// A body waits to grow for at most bodyWait. If it is past modestBodyBytes, much would be lost, so it waits for resumeWait.
	resumeWait = 15 * time.Second
	// One that waits cuts off those that have not received smallBodyBytes within stallTime.
	stallTime = 2 * time.Second
	roomPoll  = 20 * time.Millisecond
)

var (
	errCutOff = statusError{http.StatusRequestTimeout,
		model.Errorf(model.CodeUnavailable, "the body arrived too slowly, and others needed its room; send it again")}
	errNoRoom = model.Errorf(model.CodeUnavailable, "too many large requests are open; send this one again")
)

// uploads bounds the memory of all request bodies.
type uploads struct {
	// mu guards these fields, and those of each upload.
	mu           sync.Mutex
	small, large room
	// overdraft holds one upload that did not fit. That one can always finish, so those that wait never wait only for each other.
	overdraft room
}

// room is a share of the memory.
type room struct {
	bytes int
	// arriving has the uploads that may be cut off, the most stalled first.
	arriving list.List
}

// upload is one request's body.
type upload struct {
	all *uploads
	// interrupt ends a read that is blocked. It is called only during read.
	interrupt func()

	room       *room
	bytes      int
	place      *list.Element
	progressAt time.Time
	isCutOff   bool
}

// read returns the source's bytes, up to the declared length. If that is negative, it stops after limit of them.
func (u *upload) read(ctx context.Context, source io.Reader, declared, limit int) (body []byte, err error) {
	if declared >= 0 {
		limit = declared
	}
	body = []byte{}
	for len(body) < limit && err == nil {
		if len(body) == cap(body) {
			size := min(nextBufferSize(len(body)), limit)
			if err = u.grow(ctx, size, max(size, declared) <= modestBodyBytes); err != nil {
				break
			}
			body = append(make([]byte, 0, size), body...)
		}
		var n int
		n, err = source.Read(body[len(body):cap(body)])
		if body = body[:len(body)+n]; len(body)%smallBodyBytes < n {
			u.noteProgress()
		}
	}
	switch {
	case !u.stopArriving():
		return nil, errCutOff
	case errors.Is(err, io.EOF) && len(body) < declared:
		return nil, io.ErrUnexpectedEOF
	case err != nil && !errors.Is(err, io.EOF):
		u.release()
		return nil, err
	}
	return body, nil
}

func nextBufferSize(size int) int {
	if size < smallBodyBytes {
		return max(4*size, firstBufferBytes)
	}
	return 2 * size
}

func (u *upload) grow(ctx context.Context, size int, isModest bool) error {
	wait := bodyWait
	if size > modestBodyBytes {
		wait = resumeWait
	}
	for start := time.Now(); ; {
		if done, err := u.tryToGrow(size, isModest, time.Since(start) >= wait || ctx.Err() != nil); done {
			return err
		}
		time.Sleep(roomPoll)
	}
}

func (u *upload) tryToGrow(size int, isModest, isLastTry bool) (done bool, err error) {
	all := u.all
	all.mu.Lock()
	defer all.mu.Unlock()
	if u.isCutOff {
		return true, errCutOff
	}
	if size <= smallBodyBytes {
		u.moveLocked(&all.small, size+connectionBytes)
		for all.small.bytes > maxSmallBytes {
			all.small.mostStalled().cutOffLocked()
		}
		return true, nil
	}
	if u.room != &all.small {
		u.unlistLocked() // it waits for the node, not for its sender
	}
	if room := u.findRoomLocked(size, isModest); room != nil {
		u.moveLocked(room, size)
		return true, nil
	}
	if isLastTry {
		u.releaseLocked() // at once, so that the next to try need not fail too
		return true, errNoRoom
	}
	return false, nil
}

// findRoomLocked returns nil if there is none, even without the uploads that have stalled.
func (u *upload) findRoomLocked(size int, isModest bool) *room {
	all, limit := u.all, maxLargeBytes
	if !isModest {
		limit -= modestRoomBytes
	}
	if u.room == &all.large {
		limit += u.bytes
	}
	for {
		switch {
		case all.large.bytes+size <= limit:
			return &all.large
		case all.overdraft.bytes == 0 || u.room == &all.overdraft:
			return &all.overdraft
		case !all.overdraft.cutOffStalledLocked() && !all.large.cutOffStalledLocked():
			return nil
		}
	}
}

func (r *room) mostStalled() *upload { return r.arriving.Front().Value.(*upload) }

func (r *room) cutOffStalledLocked() bool {
	if r.arriving.Len() == 0 || time.Since(r.mostStalled().progressAt) < stallTime {
		return false
	}
	r.mostStalled().cutOffLocked()
	return true
}

func (u *upload) cutOffLocked() {
	u.releaseLocked()
	u.isCutOff = true
	u.interrupt()
}

func (u *upload) moveLocked(to *room, bytes int) {
	u.releaseLocked()
	to.bytes += bytes
	u.room, u.bytes, u.place, u.progressAt = to, bytes, to.arriving.PushBack(u), time.Now()
}

func (u *upload) noteProgress() {
	u.all.mu.Lock()
	defer u.all.mu.Unlock()
	if u.place != nil {
		u.room.arriving.MoveToBack(u.place)
		u.progressAt = time.Now()
	}
}

// stopArriving reports false if the upload was cut off first.
func (u *upload) stopArriving() bool {
	u.all.mu.Lock()
	defer u.all.mu.Unlock()
	u.unlistLocked()
	if u.room == &u.all.small {
		u.releaseLocked()
	}
	return !u.isCutOff
}

// release is for the end of the request.
func (u *upload) release() {
	u.all.mu.Lock()
	defer u.all.mu.Unlock()
	u.releaseLocked()
}

func (u *upload) releaseLocked() {
	if u.room != nil {
		u.unlistLocked()
		u.room.bytes -= u.bytes
		u.room, u.bytes = nil, 0
	}
}

func (u *upload) unlistLocked() {
	if u.place != nil {
		u.room.arriving.Remove(u.place)
		u.place = nil
	}
}
