package tasks

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/model"
)

// Instruct sends an instruction to a task's worker, or holds it until the task has one. It and
// the start both lock the task's row, so whichever comes second finds the instruction to send.
func (s *Service) Instruct(ctx context.Context, missionID string, request model.InstructionRequest) (model.InstructionReceipt, error) {
	missionID = model.Trim(missionID)
	instruction, err := s.newInstruction(ctx, missionID, request)
	if err != nil {
		return model.InstructionReceipt{}, err
	}
	var hadFinished bool
	t, err := s.change(ctx, missionID, func(t task, _ time.Time) error {
		hadFinished = t.State.Finished()
		return t.instruct(instruction)
	})
	if err != nil {
		return model.InstructionReceipt{}, err
	}
	receipt := model.InstructionReceipt{InstructionID: instruction.InstructionID, MissionID: missionID, State: t.State}
	switch {
	case hadFinished:
		receipt.Outcome = model.InstructionIgnored
	case t.State.Finished():
		receipt.Outcome = model.InstructionApplied
	case t.State == model.TaskQueued:
		receipt.Outcome = model.InstructionHeld
	case t.Held():
		receipt.Outcome = model.InstructionWaiting
	default:
		receipt.Outcome = s.sendNow(ctx, t, instruction.InstructionID)
	}
	return receipt, nil
}

// sendNow tries to get a started task's instructions to its worker, and says whether the one with the ID has gone.
func (s *Service) sendNow(ctx context.Context, t model.TaskRecord, instructionID string) model.InstructionOutcome {
	s.tryNow(ctx, t.MissionID, func(ctx context.Context) error { return s.sendOwed(ctx, t) })
	// Another node may have sent it, so the row knows best.
	t, err := s.store.Get(ctx, t.MissionID)
	isSent := func(i model.TaskInstruction) bool { return i.InstructionID == instructionID && i.Sent }
	if err == nil && slices.ContainsFunc(t.Instructions, isSent) {
		return model.InstructionSent
	}
	return model.InstructionPending
}

// Broadcast sends an instruction to every worker. A cancel, pause or resume is first written to every
// unfinished task, so that it holds for those that start later or move. Any other is written to
// the tasks that workers hold over HTTP. After an error, send it again.
func (s *Service) Broadcast(ctx context.Context, request model.InstructionRequest) (model.InstructionReceipt, error) {
	instruction, err := s.newInstruction(ctx, "", request)
	if err != nil {
		return model.InstructionReceipt{}, err
	}
	if s.hasBroker() {
		if err := s.options.Broker.DeclareInstructionExchange(ctx); err != nil {
			return model.InstructionReceipt{}, err
		}
	}
	// A caller that leaves must not leave it half applied.
	ctx = context.WithoutCancel(ctx)
	receipt := model.InstructionReceipt{InstructionID: instruction.InstructionID}
	if instruction.IsControl() {
		receipt.Tasks, err = s.instructAll(ctx, instruction)
	} else {
		err = s.instructHeld(ctx, instruction)
	}
	if err != nil || !s.hasBroker() {
		return receipt, err
	}
	message, err := s.instructionMessage(ctx, "", instruction)
	if err != nil {
		return receipt, err
	}
	return receipt, send(ctx, s.options.Pool, publish.Envelope{Exchange: model.InstructionExchange}, message)
}

func (s *Service) instructAll(ctx context.Context, instruction model.TaskInstruction) (int, error) {
	return s.store.ChangeUnfinished(ctx, s.withCallbacks(func(t task, _ time.Time) error {
		// The fanout takes it to a task's worker, but must not overtake what that is still owed.
		own := instruction
		own.Sent = t.State.Active() && !t.Held() && !t.owesInstructions()
		return t.instruct(own)
	}))
}

func (s *Service) instructHeld(ctx context.Context, instruction model.TaskInstruction) error {
	instruction.Broadcast = true
	ids, err := s.store.Held(ctx)
	if err != nil {
		return err
	}
	return forEach(ctx, ids, func(ctx context.Context, missionID string) error {
		_, err := s.change(ctx, missionID, func(t task, _ time.Time) error {
			if t.Held() {
				_ = t.instruct(instruction) // a worker that has let too many pile up must not fail it for the others
			}
			return nil
		})
		return err
	})
}

func (s *Service) newInstruction(ctx context.Context, missionID string, request model.InstructionRequest) (model.TaskInstruction, error) {
	err := s.checkInstruction(&request)
	instruction := model.TaskInstruction{InstructionRequest: request, InstructionID: model.NewID().String(), At: s.now()}
	if err == nil && request.CallBackURL != "" {
		err = s.store.AddAnswerTarget(ctx, model.AnswerTarget{InstructionID: instruction.InstructionID, MissionID: missionID, URL: request.CallBackURL})
	}
	return instruction, err
}

func (s *Service) instructionMessage(ctx context.Context, missionID string, instruction model.TaskInstruction) (model.InstructionMessage, error) {
	signer, err := s.loadSigner(ctx)
	if err != nil {
		return model.InstructionMessage{}, err
	}
	return signer.instructionMessage(missionID, instruction), nil
}

func (s *signer) instructionMessage(missionID string, instruction model.TaskInstruction) model.InstructionMessage {
	message := model.InstructionMessage{InstructionRequest: instruction.InstructionRequest, InstructionID: instruction.InstructionID, MissionID: missionID}
	if instruction.Broadcast {
		message.MissionID = ""
	}
	message.Param = orEmptyObject(message.Param)
	if message.CallBackURL != "" {
		message.CallBackURL = s.url(forInstruction, instruction.InstructionID, "answer")
	}
	return message
}

// sendOwed publishes the instructions that a task's worker has not been sent. It does so
// under the task's lock, so that two nodes cannot mix up their order.
func (s *Service) sendOwed(ctx context.Context, seen model.TaskRecord) error {
	if !(task{&seen}).owesInstructions() {
		return nil
	}
	signer, err := s.loadSigner(ctx)
	if err != nil {
		return err
	}
	sending, cancel := context.WithTimeout(ctx, brokerPatience)
	defer cancel()
	select {
	case s.lockedSends <- struct{}{}:
		defer func() { <-s.lockedSends }()
	case <-sending.Done():
		return publish.Unavailable("too many instructions are waiting for the broker")
	}
	var sendErr error
	// What was sent is written down even if the time is up.
	_, err = s.change(context.WithoutCancel(ctx), seen.MissionID, func(t task, _ time.Time) error {
		sendErr = nil
		for i := 0; i < len(t.Instructions) && t.owesInstructions() && sendErr == nil; i++ {
			if instruction := &t.Instructions[i]; !instruction.Sent {
				sendErr = send(sending, s.options.Pool, toQueue(t.Worker), signer.instructionMessage(t.MissionID, *instruction))
				instruction.Sent = sendErr == nil
			}
		}
		return nil
	})
	if errors.Is(sendErr, model.ErrUnknownMessage) {
		return err // the worker is gone, and the next one gets them
	}
	return errors.Join(err, sendErr)
}

// sendRefusal stops a worker that does not read the start's answer.
func (s *Service) sendRefusal(ctx context.Context, missionID, worker string) error {
	return send(ctx, s.options.Pool, toQueue(worker), model.InstructionMessage{
		InstructionRequest: model.InstructionRequest{Instruction: model.InstructionCancel, Param: orEmptyObject(nil)},
		InstructionID:      model.NewID().String(), MissionID: missionID, Refusal: true,
	})
}
