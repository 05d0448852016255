package draft_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/draft"
	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/relay"
)

func sampleRows() model.Rows {
	return model.Rows{
		Messages: []model.MessageRow{{ID: 1, MessageName: " Order ", ExchangeName: "shop"}, {ID: 2, MessageName: "order", ExchangeName: "shop"}},
		Consumers: []model.ConsumerRow{
			{ID: 4, MessageName: "order", URL: "http://u:pw@A.example/x ", Secret: "whsec_YQ", Headers: ` { "K": "v" }`},
			{ID: 5, MessageName: "order", URL: "u:pw@broken", Headers: "not JSON"},
		},
	}
}

func TestAnExportOfUntidyRowsAppliesWithoutAChange(t *testing.T) {
	d := draft.New(sampleRows())
	require.NoError(t, d.Apply(draft.Export(sampleRows()), false))
	require.NoError(t, d.Check(relay.NewConfig))
	assert.Empty(t, d.Changes())
	assert.Equal(t, sampleRows(), d.Wanted())
}

func TestApplyFollowsAnIDToAChangedURL(t *testing.T) {
	d := draft.New(sampleRows())
	require.NoError(t, d.Apply(model.Configuration{Consumers: []model.ConsumerEntry{
		{ID: 5, MessageName: "order", URL: "http://mended.example"},
		{ID: 4, MessageName: "order", URL: "http://new.example"},
		{MessageName: "ORDER", URL: "http://u:pw2@a.example/x"},
	}}, false))
	urls := map[int64]string{}
	for _, row := range d.Wanted().Consumers {
		urls[row.ID] = row.URL
	}
	assert.Equal(t, map[int64]string{5: "http://mended.example", 0: "http://new.example", 4: "http://u:pw2@a.example/x"}, urls)
}

func TestAChangeShowsAValueAsItWasWritten(t *testing.T) {
	d := draft.New(sampleRows())
	entry := draft.Consumers.Entry(d.Rows.Consumers[0])
	entry.Filter = new("body.a > 1 && body.b < 2")
	require.NoError(t, draft.Consumers.Put(d, 4, entry, draft.AllFields))
	assert.Equal(t, `"body.a > 1 && body.b < 2"`, string(d.Changes()[0].Fields[0].To))
}

func TestApplyRefusesAnEntryGivenTwice(t *testing.T) {
	err := draft.New(model.Rows{}).Apply(model.Configuration{Queues: []model.QueueEntry{{QueueName: "a"}, {QueueName: " A"}}}, false)
	assert.EqualError(t, err, "queues[1] repeats queues[0]")
}

func TestPruningANameThatAConsumerNeedsIsRefused(t *testing.T) {
	d := draft.New(sampleRows())
	require.NoError(t, d.Apply(model.Configuration{Consumers: draft.Export(sampleRows()).Consumers}, true))
	assert.ErrorIs(t, d.Check(relay.NewConfig), model.ErrConflict)
}

func TestAnUnreadableCellIsOverwrittenOnlyOnPurpose(t *testing.T) {
	rows := sampleRows()
	rows.Unreadable = []model.Problem{{Table: model.TableConsumers, ID: 4, Column: "Paused"}}
	for _, meant := range []string{"timeOut", "paused"} {
		d, entry := draft.New(rows), draft.Consumers.Entry(rows.Consumers[0])
		require.NoError(t, draft.Consumers.Put(d, 4, entry, func(field string) bool { return field == meant }))
		assert.Equal(t, meant == "paused", len(d.Wanted().Unreadable) == 0)
		assert.Equal(t, meant == "paused", len(d.Changes()) == 1)
	}
}

// Whatever URL is stored, the form that is shown can be sent back and keeps it.
func FuzzAShownURLKeepsTheStoredOne(f *testing.F) {
	for _, seed := range []string{"http://u:p%40@h/a b?c d", "u:p@", "HTTP://:p@H:80", "http://u:p/w@h", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, stored string) {
		row := model.ConsumerRow{ID: 1, MessageName: "a", URL: stored}
		d := draft.New(model.Rows{Consumers: []model.ConsumerRow{row}})
		require.NoError(t, draft.Consumers.Put(d, 1, draft.Consumers.Entry(row), draft.AllFields))
		require.Equal(t, stored, d.Wanted().Consumers[0].URL)
	})
}
