package model

import "time"

// EraseRequest is the body of POST /v1/erase. It needs an ID, a Tag, or a Name with Since or Until. The others narrow it.
type EraseRequest struct {
	ID   ID     `json:"id,omitzero"`
	Tag  Tag    `json:"tag,omitempty"`
	Name string `json:"name,omitempty"`
	// The message was sent at Since or later, and before Until.
	Since  time.Time `json:"since,omitzero"`
	Until  time.Time `json:"until,omitzero"`
	DryRun bool      `json:"dryRun,omitempty"`
}

// Selection picks the deliveries of the request's messages.
func (r EraseRequest) Selection() Selection {
	return Selection{ID: r.ID, Tag: r.Tag, Name: r.Name, Since: r.Since, Until: r.Until}
}

// EraseResult answers POST /v1/erase.
type EraseResult struct {
	// Erased counts messages, without those that were erased before.
	Erased int `json:"erased"`
	// Cancelled counts their deliveries that were unfinished. Of those, Running were being sent, and may still arrive.
	Cancelled int `json:"cancelled"`
	Running   int `json:"running,omitempty"`
}
