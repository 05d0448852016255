package model

import "time"

// MaxHeldKeysInStatus bounds the list in a Status.
const MaxHeldKeysInStatus = 20

// HeldKey is an order key whose deliveries to one URL wait for a dead one, because its consumer has HoldOnDead.
// It describes the first of them that is dead. Replaying that with success, or cancelling it, lets the next one go.
type HeldKey struct {
	OrderKey   string    `json:"orderKey"`
	MessageID  ID        `json:"messageId"`
	Name       string    `json:"name"`
	ConsumerID int64     `json:"consumerId"`
	URL        string    `json:"url"`
	Reason     Reason    `json:"reason"`
	DiedAt     time.Time `json:"diedAt"`
	// Dead counts the key's deliveries that hold it, this one included, and Waiting the others.
	Dead    int64 `json:"dead"`
	Waiting int64 `json:"waiting"`
}

// HeldKeyQuery asks for a page of held keys.
type HeldKeyQuery struct {
	Consumer ConsumerChoice
	Limit    int
	Cursor   string
	// Teams, unless it is nil, keeps it to their consumers.
	Teams *NameList
}
