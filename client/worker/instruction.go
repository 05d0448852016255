package worker

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/jmsg-relay/jmsg/model"
)

// Instruction is one of the worker's own kinds.
type Instruction struct {
	Name  string
	ID    string
	Param json.RawMessage
	// Broadcast says that it went to all workers.
	Broadcast bool

	nodes     *nodes
	answerURL string
}

// Answer sends a value, as at most 64 KiB of JSON, to the instruction's sender, if that asked
// for an answer. It tries until a node has taken it or ctx ends.
func (i Instruction) Answer(ctx context.Context, answer any) error {
	encoded, err := encodeLimited("answer", answer)
	if err != nil || i.answerURL == "" {
		return err
	}
	return i.nodes.insist(ctx, i.answerURL, encoded, nil)
}

// controlAnswer is the worker's answer to a cancel, a pause or a resume.
type controlAnswer struct {
	Instruction   string `json:"instruction"`
	InstructionID string `json:"instructionID"`
	Queue         string `json:"queue,omitempty"`
	// MissionID is the task that it was applied to. A worker that has none leaves it out.
	MissionID string `json:"missionID,omitempty"`
}

// instruct acts on a message from the worker's queue.
func (c *connection) instruct(body []byte) {
	message, err := parseInstruction(body)
	if err != nil {
		c.Logger.Error("a malformed instruction is dropped", "error", err)
		return
	}
	c.obey(message)
}

func (s *session) obey(message model.InstructionMessage) {
	switch task := s.current.Load(); {
	case message.Refusal || message.MissionID != "" && (task == nil || task.ID != message.MissionID):
		s.Logger.Debug("an instruction for another task is dropped", "missionID", message.MissionID)
	case message.IsControl():
		s.control(task, message)
	default:
		s.passOn(task, Instruction{
			Name: message.Instruction, ID: message.InstructionID, Param: message.Param, Broadcast: message.MissionID == "",
			nodes: s.nodes, answerURL: message.CallBackURL,
		})
	}
}

func parseInstruction(body []byte) (message model.InstructionMessage, err error) {
	if err = json.Unmarshal(body, &message); err == nil && message.Instruction == "" {
		err = errors.New(`it has no "instruction"`)
	}
	return message, err
}

// control applies a repeat too, since the order of the repeats is the one that counts.
func (s *session) control(task *Task, message model.InstructionMessage) {
	answer := controlAnswer{Instruction: message.Instruction, InstructionID: message.InstructionID, Queue: s.queue}
	if task != nil {
		if answer.MissionID = task.ID; message.Instruction == model.InstructionCancel {
			task.stop(ErrCancelled)
		} else {
			task.setPaused(message.Instruction == model.InstructionPause)
		}
		if task.isRepeat(message.InstructionID) {
			return
		}
	}
	if message.CallBackURL != "" {
		s.nodes.answerLater(message.CallBackURL, encode(answer))
	}
}

func (s *session) passOn(task *Task, instruction Instruction) {
	switch {
	case task == nil && s.OnBroadcast != nil:
		s.OnBroadcast(instruction)
	case task != nil && !task.isRepeat(instruction.ID):
		select {
		case task.instructions <- instruction:
		default:
			s.Logger.Warn("an instruction is dropped, because the handler does not read them", "missionID", task.ID, "instruction", instruction.Name)
		}
	}
}
