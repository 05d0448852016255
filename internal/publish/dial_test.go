package publish

import (
	"context"
	"path"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func dial(t *testing.T, options DialOptions, url string) (*Conn, error) {
	options.URLs = []string{url}
	d, err := NewDialer(options)
	require.NoError(t, err)
	return d.Dial(t.Context())
}

func TestABadURLIsRefusedWithoutItsPassword(t *testing.T) {
	for _, url := range []string{"amqp://u:se%cret@h", "amqp://u:12/cret@h", "amqp://u:1?cret@h", "u:secret@h", "amqp://u:se cret@h"} {
		_, err := NewDialer(DialOptions{URLs: []string{url}})
		require.ErrorIs(t, err, model.ErrInvalid, url)
		require.NotContains(t, err.Error(), "cret")
	}
}

func TestAWrongVirtualHostIsAnAccessError(t *testing.T) {
	t.Parallel()
	proxy, url := testrig.ProxyURL(t, testrig.AMQP(t)+"-missing")
	_, err := dial(t, DialOptions{Timeout: testrig.Patience}, url)
	require.EqualValues(t, 1, proxy.Accepted(), "asking again would not help")
	require.ErrorIs(t, err, ErrAccess)
	require.ErrorIs(t, err, model.ErrUnavailable)
	require.NotContains(t, err.Error(), testrig.Password)
}

func TestACallerThatGivesUpOnADialLearnsOfTheRefusalBefore(t *testing.T) {
	t.Parallel()
	proxy, url := testrig.ProxyURL(t, testrig.AMQP(t)+"-missing")
	p := newPool(t, Options{}, url)
	require.ErrorIs(t, p.Ping(t.Context()), ErrAccess)
	proxy.Stall()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := p.Ping(ctx)
	require.ErrorIs(t, err, context.Canceled)
	require.ErrorIs(t, err, ErrAccess)
}

func TestAPeerThatSaysNothingIsTriedThreeTimes(t *testing.T) {
	t.Parallel()
	proxy, url := testrig.ProxyURL(t, testrig.AMQP(t))
	proxy.Stall()
	_, err := dial(t, DialOptions{Timeout: 500 * time.Millisecond}, url)
	require.ErrorContains(t, err, "no answer")
	testrig.WaitFor(t, "three dials", func() bool { return proxy.Accepted() == 3 })
}

func TestNoCallHangsOnAStalledConnection(t *testing.T) {
	t.Parallel()
	direct := testrig.AMQP(t)
	for name, hang := range map[string]func(context.Context, *Conn, *amqp.Channel){
		"shut": func(ctx context.Context, conn *Conn, _ *amqp.Channel) { conn.Shut(ctx) },
		"call": func(ctx context.Context, conn *Conn, channel *amqp.Channel) {
			require.ErrorIs(t, conn.Guard(ctx, func() error { return channel.Qos(1, 0, false) }), context.DeadlineExceeded)
		},
		"write": func(_ context.Context, _ *Conn, channel *amqp.Channel) {
			body := []byte(strings.Repeat("x", 1<<20))
			for channel.Publish("", "q", false, false, amqp.Publishing{Body: body}) == nil {
			}
		},
	} {
		proxy, url := testrig.ProxyURL(t, direct)
		conn, err := dial(t, DialOptions{Timeout: testrig.Patience, Heartbeat: time.Hour, SendTimeout: time.Second}, url)
		require.NoError(t, err)
		channel, err := conn.Channel()
		require.NoError(t, err)
		proxy.Stall()
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		hang(ctx, conn, channel)
		cancel()
		testrig.WaitFor(t, name+" to end the connection", conn.IsClosed)
	}
}

func TestALimitOnConnectionsIsNamedAsSuch(t *testing.T) {
	t.Parallel()
	management := testrig.SharedManagement(t)
	for _, kind := range []string{"vhost", "user"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			direct := testrig.AMQP(t)
			name := path.Base(direct)
			require.NoError(t, management.Call("PUT", "/api/users/"+name, map[string]string{"password": testrig.Password, "tags": ""}, nil))
			t.Cleanup(func() { require.NoError(t, management.Call("DELETE", "/api/users/"+name, nil, nil)) })
			require.NoError(t, management.Call("PUT", "/api/permissions/"+name+"/"+name, map[string]string{"configure": ".*", "write": ".*", "read": ".*"}, nil))
			limit := "/api/" + kind + "-limits/" + name + "/max-connections"
			require.NoError(t, management.Call("PUT", limit, map[string]int{"value": 0}, nil))

			proxy, url := testrig.ProxyURL(t, strings.Replace(direct, "//"+testrig.User+":", "//"+name+":", 1))
			p := newPool(t, Options{DialOptions: DialOptions{Timeout: testrig.Patience, SendTimeout: testrig.Patience}}, url)
			err := p.Ping(t.Context())
			require.ErrorIs(t, err, ErrConnectionLimit)
			require.ErrorIs(t, err, model.ErrUnavailable)
			require.NotErrorIs(t, err, ErrAccess)
			require.ErrorContains(t, err, "connection limit (0) is reached")
			require.EqualValues(t, 1, proxy.Accepted())
			require.ErrorIs(t, p.Refusal(), ErrConnectionLimit)

			require.NoError(t, management.Call("DELETE", limit, nil, nil))
			require.NoError(t, p.Ping(t.Context()))
			require.NoError(t, p.Refusal())
		})
	}
}

func TestANodesLimitOnConnectionsIsNamedAsSuch(t *testing.T) {
	err := nameRefusal(&amqp.Error{Code: amqp.NotAllowed, Reason: "NOT_ALLOWED - connection refused: node connection limit (3) is reached"})
	require.ErrorIs(t, err, ErrConnectionLimit)
}
