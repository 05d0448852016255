package model_test

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

func TestPrepareRefusesWhatCannotBeCarried(t *testing.T) {
	now := time.Now()
	for cause, m := range map[string]model.Message{
		"name is empty":        {Name: " "},
		"has 201 bytes":        {Name: strings.Repeat("x", 201)},
		"control character":    {Name: "a", OrderKey: "a\nb"},
		"is not UTF-8":         {Name: "\xff"},
		"more than a year":     {Name: "a", DeliverAt: now.AddDate(2, 0, 0)},
		"fit for an HTTP":      {Name: "a", Meta: map[string]string{"a b": "c"}},
		"given twice":          {Name: "a", Meta: map[string]string{"A": "1", "a": "2"}},
		"the limit is 8192":    {Name: "a", TraceState: strings.Repeat("x", 5000), Meta: map[string]string{"a": strings.Repeat("x", 5000)}},
		"the body has 4 bytes": {Name: "a", Body: []byte("1234")},
	} {
		assert.ErrorContains(t, m.Prepare(now, 3), cause)
	}
}

func TestTheSameNameAndKeyGiveTheSameID(t *testing.T) {
	prepared := func(name, key string) model.ID {
		m := model.Message{Name: name, IdempotencyKey: key}
		require.NoError(t, m.Prepare(time.Now(), 0))
		return m.ID
	}
	assert.Equal(t, prepared("Order", "42"), prepared(" order", "42 "))
	assert.NotEqual(t, prepared("order", "a"), prepared("order", "A"))
	assert.NotEqual(t, prepared("ab", "c"), prepared("a", "bc"))
	assert.NotEqual(t, prepared("order", ""), prepared("order", ""))
}

// Stored rows hold these values, so a change would orphan them.
func TestDerivedIDsNeverChange(t *testing.T) {
	assert.Equal(t, "8f1d791b-b23f-8c27-9695-a9c8b11784f7", model.KeyedID("order", "42").String())
	assert.Equal(t, model.Ref(1362720671688973486), model.ConsumerRef(7, "order"))
}

func TestAttemptsKeepTheFirstAndTheLatest(t *testing.T) {
	var d model.Delivery
	for status := range 200 {
		d.AddAttempt(model.Attempt{Status: status})
	}
	require.Len(t, d.Attempts, model.MaxKeptAttempts)
	assert.Equal(t, []int{0, 151, 199}, []int{d.Attempts[0].Status, d.Attempts[1].Status, d.Attempts[49].Status})
}

func FuzzName(f *testing.F) {
	f.Add("заказ/100% +готов")
	f.Add("0198c6a2-7a3e-7c11-9d2e-3f4a5b6c7d8e")
	f.Fuzz(func(t *testing.T, text string) {
		escaped := model.EscapeName(text)
		assert.Regexp(t, "^[ -~]*$", escaped)
		back, err := url.PathUnescape(escaped)
		require.NoError(t, err)
		assert.Equal(t, text, back)
		if id, err := model.ParseID(text); err == nil {
			again, err := model.ParseID(id.String())
			require.NoError(t, err)
			assert.Equal(t, id, again)
		}
	})
}
