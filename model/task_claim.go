package model

// The defaults and limits of a claim. Times are in seconds.
const (
	MaxClaimMissions = 32
	MaxClaimWait     = 60
	DefaultTaskHold  = 30
	MaxTaskHold      = 24 * 60 * 60
)

// ClaimRequest is the body of POST /v1/tasks/claim.
type ClaimRequest struct {
	Missions []string `json:"missions"`
	// Wait is how many seconds the node may wait for a task.
	Wait float64 `json:"wait,omitempty"`
	// Hold is how many seconds the worker may be silent before it loses the task. 0 is the default.
	Hold float64 `json:"hold,omitempty"`
	// Worker is a name, such as the host's, for the task to show.
	Worker string `json:"worker,omitempty"`
}

// ClaimedTask answers a claim. It has started, and its URLs stand for this claim.
type ClaimedTask struct {
	TaskMessage
	Attempt int     `json:"attempt"`
	Paused  bool    `json:"paused"`
	Hold    float64 `json:"hold"`
}

// ProgressAnswer answers a ProgressReport.
type ProgressAnswer struct {
	TaskReceipt
	// PauseWanted and CancelWanted are in every answer, so that one that is lost does no harm.
	PauseWanted  bool `json:"pauseWanted"`
	CancelWanted bool `json:"cancelWanted"`
	// Instructions is nil for a worker that gets them from its queue.
	Instructions []InstructionMessage `json:"instructions,omitzero"`
}
