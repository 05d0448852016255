package publish

import (
	"net"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPauseReadsNothingAndIsNoSilenceOfTheBrokers(t *testing.T) {
	ours, theirs := net.Pipe()
	defer ours.Close()
	socket := &pausableSocket{ours, new(sync.Mutex), time.Minute}
	socket.paused.Lock()
	require.NoError(t, ours.SetReadDeadline(time.Now()))
	read := make(chan error, 1)
	go func() {
		_, err := socket.Read(make([]byte, 1))
		read <- err
	}()
	require.NoError(t, theirs.SetWriteDeadline(time.Now().Add(200*time.Millisecond)))
	_, err := theirs.Write([]byte{1})
	require.Error(t, err, "nobody reads")

	socket.paused.Unlock()
	go func() {
		_ = theirs.SetWriteDeadline(time.Time{})
		_, _ = theirs.Write([]byte{1})
	}()
	assert.NoError(t, <-read)
}
