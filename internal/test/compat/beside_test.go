package compat

import (
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

// firstRelease reads no blocks.
const firstRelease = "55239d1"

func buildFirstRelease(t *testing.T) version {
	t.Helper()
	if !testrig.Full() {
		t.Skip("it builds the release and waits for nodes to miss it, so it runs only with JMSG_TEST_FULL=1")
	}
	if exec.CommandContext(t.Context(), "git", "cat-file", "-e", firstRelease+"^{commit}").Run() != nil {
		t.Skip("the git history lacks the release, " + firstRelease)
	}
	return checkOut(t, firstRelease)
}

// load sends numbered orders, and remembers the body of each ID.
type load struct {
	mu     sync.Mutex
	bodies map[string]string
}

// send has each node take the same keyed messages, and plain ones of its own. It returns the IDs of the latter.
func (l *load) send(phase string, nodes ...*node) (plain []string) {
	const senders, each = 8, 25
	var sending sync.WaitGroup
	for i, n := range nodes {
		for sender := range senders {
			sending.Go(func() {
				for number := range each {
					key := fmt.Sprintf("%s-%d-%d", phase, sender, number)
					body, headers := fmt.Sprintf(`"%s from %d"`, key, i), []string{"Jmsg-Meta-Phase: " + phase}
					if number%5 == 0 {
						body, headers = fmt.Sprintf("%q", key), append(headers, "Idempotency-Key: "+key)
					}
					id := n.send("order", body, headers...).ID
					l.mu.Lock()
					if l.bodies[id] = body; number%5 != 0 {
						plain = append(plain, id)
					}
					l.mu.Unlock()
				}
			})
		}
	}
	sending.Wait()
	return plain
}

// requireWhole has the nodes show every message as delivered, alike, and with its body.
func (l *load) requireWhole(t *testing.T, nodes ...*node) {
	t.Helper()
	for id, body := range l.bodies {
		first := nodes[0].await(id, "delivered", "")
		for _, n := range nodes {
			shown := n.call(http.MethodGet, "/v1/messages/"+id, "")
			require.Equal(t, first, decode[message](t, shown))
			phase, _, _ := strings.Cut(body[1:], "-")
			require.Contains(t, shown, fmt.Sprintf("%q", phase), "its meta")
			require.Equal(t, body, n.call(http.MethodGet, "/v1/messages/"+id+"/body", ""))
		}
	}
}

func (n *node) awaitLog(text string, times int) {
	n.t.Helper()
	require.Eventually(n.t, func() bool { return strings.Count(n.Log(), text) >= times }, 2*time.Minute, 100*time.Millisecond, text)
}

func TestTheReleaseRunsBesideTodaysNodeIsUpgradedAndComesBack(t *testing.T) {
	t.Parallel()
	const heldBack, free = "an older node shares the database", "the older nodes are gone"
	released, current, servers := buildFirstRelease(t), today(t), newServers(t)
	db, traffic := openMySQL(t, servers.dsn), &load{bodies: map[string]string{}}
	packed := func() []string {
		return firstColumn(t, db, "SELECT LOWER(INSERT(INSERT(INSERT(INSERT(HEX(id), 21, 0, '-'), 17, 0, '-'), 13, 0, '-'), 9, 0, '-'))"+
			" FROM jmsg_messages WHERE envelope = '' ORDER BY id")
	}
	old, consumer := released.start(t, servers), testrig.NewConsumer(t)
	old.call(http.MethodPut, "/v1/config/messages/order", `{}`)
	old.subscribe("order", consumer.URL)
	replays := map[string]int{}
	replay := func(n *node, id string) {
		n.call(http.MethodPost, "/v1/replay", `{"id": "`+id+`", "state": "delivered"}`)
		replays[id]++
		n.await(id, "delivered", "")
	}

	t.Log("a new node migrates the database while the old one is at work")
	var before sync.WaitGroup
	before.Go(func() { traffic.send("before", old) })
	fresh := current.start(t, servers)
	before.Wait()
	plain := traffic.send("both", old, fresh)
	traffic.requireWhole(t, old, fresh)
	replay(old, plain[0])
	replay(fresh, plain[1])
	fresh.awaitLog(heldBack, 1)
	require.Empty(t, packed())

	t.Log("the old one is upgraded")
	require.NoError(t, old.Stop())
	old.Command[0] = current.binary
	require.NoError(t, old.Start())
	traffic.send("upgraded", old, fresh)
	fresh.awaitLog(free, 1)
	traffic.send("new", old, fresh)
	traffic.requireWhole(t, old, fresh)
	inBlocks := packed()
	require.Greater(t, len(inBlocks), 1)
	replay(fresh, inBlocks[0])

	t.Log("the release is started again")
	require.NoError(t, old.Stop())
	old.Command[0] = released.binary
	require.NoError(t, old.Start())
	fresh.awaitLog(heldBack, 2)
	traffic.send("again", old, fresh)
	traffic.requireWhole(t, fresh)
	assert.Equal(t, inBlocks[1:], packed())
	assert.Equal(t, traffic.bodies[inBlocks[0]], old.call(http.MethodGet, "/v1/messages/"+inBlocks[0]+"/body", ""))
	for _, request := range [][3]string{
		{http.MethodGet, "/v1/messages/" + inBlocks[1]},
		{http.MethodGet, "/v1/messages/" + inBlocks[1] + "/body"},
		{http.MethodPost, "/v1/replay", `{"id": "` + inBlocks[1] + `", "state": "delivered"}`},
	} {
		status, answer := old.try(request[0], request[1], request[2])
		assert.GreaterOrEqual(t, status, http.StatusInternalServerError, "it must fail, and not misread: %s", answer)
	}

	require.NoError(t, old.Stop())
	require.NoError(t, fresh.Stop())
	for id := range traffic.bodies {
		assert.Equal(t, 1+replays[id], consumer.Seen(id), traffic.bodies[id])
	}
	assert.False(t, slices.ContainsFunc(consumer.Requests(), func(r testrig.Request) bool { return string(r.Body) != traffic.bodies[r.ID()] }))
}
