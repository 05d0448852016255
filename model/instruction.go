package model

import (
	"encoding/json"
	"time"
)

// The instructions that jmsg itself understands. Any other word is the worker's own.
const (
	InstructionCancel = "cancel"
	InstructionPause  = "pause"
	InstructionResume = "resume"
)

// InstructionRequest is the body of the two routes that send an instruction.
type InstructionRequest struct {
	Instruction string          `json:"instruction"`
	Param       json.RawMessage `json:"param,omitempty"`
	CallBackURL string          `json:"callBackUrl,omitempty"`
}

// IsControl reports whether it is a cancel, a pause or a resume.
func (i InstructionRequest) IsControl() bool {
	return i.Instruction == InstructionCancel || i.Instruction == InstructionPause || i.Instruction == InstructionResume
}

// InstructionReceipt answers those routes.
type InstructionReceipt struct {
	InstructionID string `json:"instructionID"`
	// MissionID and State, the task's after the instruction, are left out for a broadcast.
	MissionID string    `json:"missionID,omitempty"`
	State     TaskState `json:"state,omitempty"`
	// Tasks counts the unfinished tasks that a broadcast cancel, pause or resume was applied to.
	Tasks int `json:"tasks,omitempty"`
	// Outcome is left out for a broadcast.
	Outcome InstructionOutcome `json:"outcome,omitempty"`
}

// InstructionOutcome says what has come of an instruction to one task.
type InstructionOutcome string

// The outcomes.
const (
	InstructionSent    InstructionOutcome = "sent"    // it is in the worker's queue
	InstructionHeld    InstructionOutcome = "held"    // it waits for the task's start
	InstructionWaiting InstructionOutcome = "waiting" // it goes with the answer to the next report of a worker over HTTP
	InstructionPending InstructionOutcome = "pending" // it is stored, but the broker or the worker is away
	InstructionApplied InstructionOutcome = "applied" // it has cancelled a queued task
	InstructionIgnored InstructionOutcome = "ignored" // it is a cancel, and the task had finished
)

// TaskInstruction is an instruction as its task shows it.
type TaskInstruction struct {
	InstructionRequest
	InstructionID string    `json:"instructionID"`
	At            time.Time `json:"at"`
	// Sent is false while the instruction is held for the task's start.
	Sent bool `json:"sent"`
	// Broadcast marks one of the worker's own kinds that went to all workers.
	Broadcast bool `json:"broadcast,omitempty"`
}

// InstructionMessage is an instruction on a worker's queue. Its URL leads to jmsg.
type InstructionMessage struct {
	InstructionRequest
	InstructionID string `json:"instructionID"`
	// MissionID is empty in a broadcast.
	MissionID string `json:"missionID,omitempty"`
	// Refusal marks the cancel that repeats a start's answer, which a worker that reads answers can ignore.
	Refusal bool `json:"refusal,omitempty"`
}

// AnswerTarget is where the answers to an instruction are passed on to.
type AnswerTarget struct {
	InstructionID string
	// MissionID is empty for a broadcast.
	MissionID string
	URL       string
}
