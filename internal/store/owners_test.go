package store

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

// ownedShop is shop in which sales owns both names, and only mail has consumer 2.
func ownedShop() *model.Config {
	rows := shop().Rows
	rows.Messages[0].Team, rows.Messages[1].Team, rows.Consumers[1].Team = "sales", "sales", "mail"
	return model.NewConfig(rows, noExpressions{})
}

func TestATeamsListsAreTheWholeOnesWithoutTheOthers(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		random, config := rand.New(rand.NewPCG(1, 6)), ownedShop()
		states := []model.State{model.StateDelivered, model.StateDelivered, model.StateDead, model.StateWaiting}
		var records []*model.Record
		for i := range 60 {
			name := []string{"Order", "Refund", "stray"}[random.IntN(3)]
			both := []model.State{states[random.IntN(4)], states[random.IntN(4)]}
			records = append(records, newRecord(s, name, s.Now().Add(-time.Duration(i/2)*time.Second), both[:1+len(name)%2]...))
		}
		write(t, s, records...)
		messages := func(query model.MessageQuery) []model.MessageInfo {
			return allPages(t, 6, func(cursor string) (model.Page[model.MessageInfo], error) {
				query.Limit, query.Cursor = 6, cursor
				return s.History.Messages(t.Context(), query, config)
			})
		}
		deliveries := func(sel model.Selection) []model.DeliveryInfo {
			return allPages(t, 6, func(cursor string) (model.Page[model.DeliveryInfo], error) {
				return s.History.Deliveries(t.Context(), model.DeliveryQuery{Selection: sel, Limit: 6, Cursor: cursor}, config)
			})
		}
		for _, state := range []model.State{model.StateAny, model.StateDead, model.StateDelivered} {
			all := messages(model.MessageQuery{State: state})
			for team, names := range map[string][]string{"sales": {"Order", "Refund"}, "mail": {"Order"}, "nobody": nil} {
				want := slices.DeleteFunc(slices.Clone(all), func(m model.MessageInfo) bool { return !slices.Contains(names, m.Name) })
				assert.Equal(t, len(names) == 0, len(want) == 0)
				assert.Equal(t, want, append([]model.MessageInfo{}, messages(model.MessageQuery{State: state, Teams: &model.NameList{team}})...), "%s, %s", team, state)
			}
			mails := model.Selection{State: state, Teams: &model.NameList{"mail"}}
			want := deliveries(model.Selection{State: state, Consumer: "2"})
			assert.Equal(t, want, deliveries(mails), state)
			assert.Empty(t, deliveries(model.Selection{State: state, Teams: &model.NameList{"sales"}}), state)
			mails.Name = "order"
			counted, err := s.Revisions.Replay(t.Context(), model.ReplayRequest{Selection: mails, DryRun: true}, config)
			require.NoError(t, err)
			assert.Equal(t, len(want), counted.Replayed, state)
		}
	})
}

func TestTeamsRatesAddUpWithTheirLevels(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *Store) {
		now := time.Now().UTC().Truncate(time.Minute)
		s.clockOffset.Store(int64(time.Until(now.Add(time.Second))))
		ago := func(minutes int) time.Time { return now.Add(-time.Duration(minutes) * time.Minute) }
		process := model.NewID()
		for sent := range int64(2) { // the second write replaces the first
			require.NoError(t, s.Rates.SaveTeams(t.Context(), process, map[string][]model.RatePoint{
				"shop": {{At: ago(200), Waiting: 99}, {At: ago(100), Waiting: 7}, {At: ago(10), Sent: sent, Waiting: 1}},
				"mail": {{At: ago(300), Waiting: 20}},
				"ads":  {{At: ago(10), Sent: 99, Waiting: 99}},
			}))
		}
		require.NoError(t, s.Rates.Prune(t.Context()))
		rates, err := s.Rates.LastHourOf(t.Context(), []string{"shop", "mail"})
		require.NoError(t, err)
		at := slices.IndexFunc(rates.Points, func(p model.RatePoint) bool { return p.At.Equal(ago(10)) })
		assert.Equal(t, []model.RatePoint{{At: ago(11), Waiting: 27}, {At: ago(10), Sent: 1, Waiting: 21}}, rates.Points[at-1:at+1])
		left, err := selectColumn[int64](s.db.WithContext(t.Context()), "SELECT COUNT(*) FROM jmsg_team_rates")
		require.NoError(t, err)
		assert.Equal(t, []int64{4}, left)
	})
}

func TestATeamsTokenIsStoredUnderARoleThatTheFirstReleaseLacks(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *Store) {
		grant := model.Grant{Name: "shop", Role: model.RoleReader, Team: "shop"}
		require.NoError(t, s.Tokens.Add(t.Context(), &HashedToken{Token: model.Token{Grant: grant}}))
		stored, err := selectColumn[string](s.db.WithContext(t.Context()), "SELECT role FROM jmsg_tokens")
		require.NoError(t, err)
		assert.Equal(t, []string{"team-reader"}, stored)
		tokens, err := s.Tokens.List(t.Context())
		require.NoError(t, err)
		assert.Equal(t, grant, tokens[0].Grant)
	})
}
