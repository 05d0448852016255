package tasks

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"strconv"
	"strings"

	"github.com/jmsg-relay/jmsg/model"
)

// WorkerPath starts the path of every URL that a worker gets. A ticket and the kind of report follow.
const WorkerPath = "/v1/worker/"

// What a ticket can be for.
const (
	forTask        = "task"
	forClaim       = "claim"
	forInstruction = "instruction"
)

var errBadTicket = model.Errorf(model.CodeForbidden, "this URL's signature is wrong; use the URL as the task or the instruction gave it")

// signer makes and reads tickets. A ticket is a subject with its signature.
type signer struct {
	key       []byte
	publicURL string
}

func (s *Service) loadSigner(ctx context.Context) (*signer, error) {
	if loaded := s.signer.Load(); loaded != nil {
		return loaded, nil
	}
	key, err := s.store.Key(ctx)
	if err != nil {
		return nil, err
	}
	loaded := &signer{key: key, publicURL: cmp.Or(s.options.PublicURL, s.options.OwnURL)}
	s.signer.Store(loaded)
	return loaded, nil
}

// at returns a signer whose URLs lead elsewhere.
func (s *signer) at(publicURL string) *signer { return &signer{key: s.key, publicURL: publicURL} }

func (s *signer) ticket(purpose, subject string) string {
	mac := hmac.New(sha256.New, s.key)
	mac.Write([]byte(purpose + " " + subject))
	return base64.RawURLEncoding.EncodeToString([]byte(subject)) + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:18])
}

func (s *signer) url(purpose, subject, report string) string {
	return s.publicURL + WorkerPath + s.ticket(purpose, subject) + "/" + report
}

// subjectOf returns what a ticket was signed for.
func (s *Service) subjectOf(ctx context.Context, purpose, ticket string) (string, error) {
	signer, err := s.loadSigner(ctx)
	if err != nil {
		return "", err
	}
	encoded, _, _ := strings.Cut(ticket, ".")
	subject, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || !hmac.Equal([]byte(ticket), []byte(signer.ticket(purpose, string(subject)))) {
		return "", errBadTicket
	}
	return string(subject), nil
}

// identity tells a task from an earlier one with its ID, which retention has deleted, and from itself before a retry by hand.
type identity string

func identityOf(t *model.TaskRecord) identity {
	return identity(strconv.FormatInt(t.SubmittedAt.UnixMicro(), 36) + " " + t.MissionID)
}

func (i identity) missionID() string {
	_, id, _ := strings.Cut(string(i), " ")
	return id
}

// reporter is a worker, and the task that it reports on.
type reporter struct {
	task   identity
	worker string
}

func (r reporter) claimed() bool { return strings.HasPrefix(r.worker, httpWorkerPrefix) }

// claimOf is the subject of a claim's ticket. No name holds a line break.
func claimOf(t *model.TaskRecord) string { return string(identityOf(t)) + "\n" + t.Worker }

func parseClaim(subject string) reporter {
	task, worker, _ := strings.Cut(subject, "\n")
	return reporter{identity(task), worker}
}
