package draft

import (
	"cmp"

	"github.com/jmsg-relay/jmsg/model"
)

const defaultExchange = "main"

// Messages is MessageConfig.
var Messages = Table[model.MessageRow, model.MessageEntry]{
	name: model.TableMessages, kind: "message",
	Rows:  func(rows *model.Rows) *[]model.MessageRow { return &rows.Messages },
	ID:    func(r *model.MessageRow) *int64 { return &r.ID },
	team:  func(r *model.MessageRow) *string { return &r.Team },
	label: func(r model.MessageRow) (string, string) { return model.Trim(r.MessageName), "" },
	Entry: func(r model.MessageRow) model.MessageEntry {
		return model.MessageEntry{
			ID: r.ID, MessageName: model.Trim(r.MessageName), ExchangeName: orNil(r.ExchangeName), Priority: orNil(r.Priority),
			UseDelayRetry: clone(r.UseDelayRetry), DelayTime: clone(r.DelayTime), MaxRetryCount: clone(r.MaxRetryCount),
			Backoff: clone(r.Backoff), MaxDelayTime: clone(r.MaxDelayTime), QueueName: orNil(r.QueueName), BodySchema: orNil(r.BodySchema),
			History: orNil(r.History), Ordered: clone(r.Ordered), ExpireAfter: clone(r.ExpireAfter),
			Team: orNil(model.NameKey(r.Team)), Subscribers: orNil(r.Subscribers),
			Tags: (*model.TagsCell)(orNil(r.Tags)), Retention: clone(r.Retention),
		}
	},
	row: func(e model.MessageEntry, _ model.MessageRow) (model.MessageRow, *model.Error) {
		return model.MessageRow{
			MessageName: model.Trim(e.MessageName), ExchangeName: cmp.Or(text(e.ExchangeName), defaultExchange), Priority: text(e.Priority),
			UseDelayRetry: e.UseDelayRetry, DelayTime: e.DelayTime, MaxRetryCount: e.MaxRetryCount, Backoff: e.Backoff, BodySchema: text(e.BodySchema),
			MaxDelayTime: e.MaxDelayTime, QueueName: text(e.QueueName), History: text(e.History), Ordered: e.Ordered,
			ExpireAfter: e.ExpireAfter,
			Team:        model.NameKey(text(e.Team)), Subscribers: text(e.Subscribers),
			Tags: text((*string)(e.Tags)), Retention: e.Retention,
		}, nil
	},
}

// Consumers is MessageConsumersConfig.
var Consumers = Table[model.ConsumerRow, model.ConsumerEntry]{
	name: model.TableConsumers, kind: "consumer",
	Rows:  func(rows *model.Rows) *[]model.ConsumerRow { return &rows.Consumers },
	ID:    func(r *model.ConsumerRow) *int64 { return &r.ID },
	team:  func(r *model.ConsumerRow) *string { return &r.Team },
	label: func(r model.ConsumerRow) (string, string) { return model.Trim(r.MessageName), model.RedactURL(r.URL) },
	Entry: func(r model.ConsumerRow) model.ConsumerEntry {
		return model.ConsumerEntry{
			ID: r.ID, MessageName: model.Trim(r.MessageName), URL: model.RedactURL(r.URL), TimeOut: clone(r.TimeOut),
			Paused: clone(r.Paused), MaxParallel: clone(r.MaxParallel), RateLimit: clone(r.RateLimit), BreakAfter: clone(r.BreakAfter),
			NoRetryStatus: orNil(r.NoRetryStatus), Filter: orNil(r.Filter), SuccessWhen: orNil(r.SuccessWhen), Format: orNil(r.Format),
			Transform: orNil(r.Transform), DelayTime: clone(r.DelayTime), MaxRetryCount: clone(r.MaxRetryCount), Backoff: clone(r.Backoff),
			MaxDelayTime: clone(r.MaxDelayTime), ExpireAfter: clone(r.ExpireAfter), BatchSize: clone(r.BatchSize), BatchWait: clone(r.BatchWait),
			HoldOnDead: clone(r.HoldOnDead), Adaptive: clone(r.Adaptive), Team: orNil(model.NameKey(r.Team)), Label: orNil(r.Label),
			OAuth: maskOAuth(r.OAuth), Headers: maskHeaders(r.Headers), Secret: maskSecrets(r.Secret), HasSecret: model.Trim(r.Secret) != "",
		}
	},
	row: func(e model.ConsumerEntry, old model.ConsumerRow) (model.ConsumerRow, *model.Error) {
		row := model.ConsumerRow{
			MessageName: model.Trim(e.MessageName), TimeOut: e.TimeOut, Paused: e.Paused, MaxParallel: e.MaxParallel,
			RateLimit: e.RateLimit, BreakAfter: e.BreakAfter, NoRetryStatus: text(e.NoRetryStatus), Filter: text(e.Filter),
			SuccessWhen: text(e.SuccessWhen), Format: text(e.Format), Transform: text(e.Transform),
			DelayTime: e.DelayTime, MaxRetryCount: e.MaxRetryCount, Backoff: e.Backoff, MaxDelayTime: e.MaxDelayTime, ExpireAfter: e.ExpireAfter,
			BatchSize: e.BatchSize, BatchWait: e.BatchWait, HoldOnDead: e.HoldOnDead, Adaptive: e.Adaptive,
			Team: model.NameKey(text(e.Team)), Label: text(e.Label),
		}
		return row, fillSecrets(&row, e, old)
	},
	hiddenChanges: changedSecrets, identity: identityOfConsumer, usesSecrets: model.ConsumerRow.UsesSecrets,
	calledBy: func(r model.ConsumerRow) string { return model.Clip(model.Trim(r.Label), model.MaxNameBytes) },
	paused:   func(r *model.ConsumerRow) **bool { return &r.Paused },
}

// Queues is QueueSetting.
var Queues = Table[model.QueueRow, model.QueueEntry]{
	name: model.TableQueues, kind: "queue",
	Rows:  func(rows *model.Rows) *[]model.QueueRow { return &rows.Queues },
	ID:    func(r *model.QueueRow) *int64 { return &r.ID },
	label: func(r model.QueueRow) (string, string) { return model.Trim(r.QueueName), "" },
	Entry: func(r model.QueueRow) model.QueueEntry {
		return model.QueueEntry{
			ID: r.ID, QueueName: model.Trim(r.QueueName), QOS: clone(r.QOS), ParallelCount: clone(r.ParallelCount),
			Nodes: orNil(r.Nodes), LastUpdateTime: clone(r.LastUpdateTime), LastUpdateUserName: r.LastUpdateUserName,
		}
	},
	row: func(e model.QueueEntry, _ model.QueueRow) (model.QueueRow, *model.Error) {
		return model.QueueRow{QueueName: model.Trim(e.QueueName), QOS: e.QOS, ParallelCount: e.ParallelCount, Nodes: text(e.Nodes)}, nil
	},
}

func orNil(cell string) *string {
	if cell = model.Trim(cell); cell == "" {
		return nil
	}
	return &cell
}

func text(field *string) string {
	if field == nil {
		return ""
	}
	return model.Trim(*field)
}

func clone[T any](cell *T) *T {
	if cell == nil {
		return nil
	}
	return new(*cell)
}
