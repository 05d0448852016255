package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/internal/test/storetest"
)

func TestLoginsExpireAndOnlyPushOutTheirOwnTokens(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		add := func(hash byte, token int64, life time.Duration) {
			require.NoError(t, s.Tokens.AddLogin(t.Context(), store.Login{Hash: store.Hash{hash}, TokenID: token, ExpiresAt: s.Now().Add(life)}))
		}
		add(200, 0, time.Hour)
		for i := range byte(101) {
			add(i, 1, 2*time.Hour+time.Duration(i)*time.Second)
		}
		add(201, 0, -time.Second)
		logins, err := s.Tokens.Logins(t.Context())
		require.NoError(t, err)
		kept := map[byte]bool{}
		for _, login := range logins {
			kept[login.Hash[0]] = true
		}
		assert.Len(t, kept, 101)
		assert.Equal(t, []bool{true, false, false, true}, []bool{kept[200], kept[201], kept[0], kept[1]})
	})
}
