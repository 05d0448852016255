package tasks

import (
	"cmp"
	"context"
	"crypto/rand"
	mathrand "math/rand/v2"
	"strings"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// httpWorkerPrefix starts the name of a claim. No worker over AMQP can report under such a name.
const httpWorkerPrefix = "http."

// Claim starts a task of one of the missions for a worker over HTTP, and returns nil if none comes within the wait.
// The task's URLs start with base, unless PublicURL is set.
func (s *Service) Claim(ctx context.Context, request model.ClaimRequest, base string) (*model.ClaimedTask, error) {
	if err := checkClaim(&request); err != nil {
		return nil, err
	}
	signer, err := s.loadSigner(ctx)
	if err != nil {
		return nil, err
	}
	waiting, cancel := context.WithTimeout(ctx, seconds(request.Wait))
	defer cancel()
	for {
		t, found, err := s.claimAny(ctx, request)
		if err != nil {
			return nil, err
		}
		if found {
			message := signer.at(cmp.Or(s.options.PublicURL, base)).taskMessage(&t)
			return &model.ClaimedTask{TaskMessage: message, Attempt: t.Attempt, Paused: t.PauseWanted, Hold: request.Hold}, nil
		}
		if called, err := s.lobby.wait(waiting, request.Missions); !called {
			return nil, err
		}
	}
}

// claimAny asks the missions in random order, so that one with a long queue does not starve the others.
func (s *Service) claimAny(ctx context.Context, request model.ClaimRequest) (t model.TaskRecord, found bool, err error) {
	worker := httpWorkerPrefix + strings.TrimPrefix(request.Worker+"."+strings.ToLower(rand.Text()[:12]), ".")
	claim := s.withCallbacks(func(t task, now time.Time) error {
		t.claim(worker, seconds(request.Hold), now)
		return nil
	})
	// A commit that is cut short could leave a task with a worker that never hears of it.
	lasting := context.WithoutCancel(ctx)
	for _, at := range mathrand.Perm(len(request.Missions)) {
		if t, found, err = s.store.ChangeNext(lasting, request.Missions[at], claim); found || err != nil {
			break
		}
	}
	if !found || t.Worker != worker { // the clock may have been set back to before a retry
		return t, false, err
	}
	s.noteCopy(t.Mission)
	if ctx.Err() != nil {
		_, err = s.end(lasting, reporter{identityOf(&t), worker}, model.EndReport{State: model.TaskQueued})
		return t, false, cmp.Or(err, ctx.Err())
	}
	return t, true, nil
}

func seconds(count float64) time.Duration { return time.Duration(count * float64(time.Second)) }
