package testrig_test

import (
	"os/exec"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

func TestPortsAreFreeAtOnceWhileProcessesStart(t *testing.T) {
	done := make(chan struct{})
	var starters sync.WaitGroup
	defer starters.Wait()
	defer close(done)
	for range 4 {
		starters.Go(func() {
			for {
				select {
				case <-done:
					return
				default:
					_ = exec.Command("true").Run()
				}
			}
		})
	}
	for range 100 {
		proxy := testrig.NewProxy(t, testrig.FreeAddr())
		for range 5 {
			proxy.Refuse()
			require.NoError(t, proxy.Heal())
		}
	}
}
