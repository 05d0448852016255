package worker

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	// reportPath starts the part of a report's URL that is the same on every node.
	reportPath = "/v1/worker/"
	// maxForbidden is how many reports in a row may get 403, each on another connection, before no node is taken to know the claim.
	maxForbidden = 20
)

// parseBases returns the nodes' URLs, without a slash at their ends, or none if the URLs are a broker's.
func parseBases(urls []string) (bases []string, err error) {
	if !slices.ContainsFunc(urls, isHTTP) {
		return nil, nil
	}
	for _, text := range urls {
		if !isHTTP(text) {
			return nil, model.Errorf(model.CodeInvalid, "the URLs must all be a broker's, or all be nodes'")
		}
		parsed, err := model.ParseURL(text)
		if err == nil && parsed.RawQuery != "" {
			err = errors.New("must have no query")
		}
		if err != nil {
			return nil, model.Errorf(model.CodeInvalid, "a node's URL %v", err)
		}
		parsed.Fragment = ""
		bases = append(bases, strings.TrimRight(parsed.String(), "/"))
	}
	return bases, nil
}

func isHTTP(url string) bool { return strings.HasPrefix(strings.ToLower(model.Trim(url)), "http") }

// claim returns a task without an ID if there is none.
func (n *nodes) claim(ctx context.Context, token string, request model.ClaimRequest) (claimed model.ClaimedTask, err error) {
	ctx, cancel := context.WithTimeout(ctx, claimWait+callTimeout)
	defer cancel()
	err = n.onOneNode(func(base string) error {
		answer, err := n.exchange(ctx, base+"/v1/tasks/claim", token, encode(request))
		if err != nil || answer.status == http.StatusNoContent {
			return err
		}
		if json.Unmarshal(answer.body, &claimed) != nil || !slices.Contains(request.Missions, claimed.Mission) || claimed.Hold <= 0 {
			return answer.notANodes()
		}
		return nil
	})
	return claimed, err
}

// report sends to the node that takes the claims, whichever the URL names, so that a task outlasts the node that gave it.
func (n *nodes) report(ctx context.Context, to string, body []byte) (answer reply, err error) {
	at := strings.LastIndex(to, reportPath)
	if len(n.bases) == 0 || at < 0 {
		return n.exchange(ctx, to, "", body)
	}
	err = n.onOneNode(func(base string) error {
		answer, err = n.exchange(ctx, base+to[at:], "", body)
		return err
	})
	// A node of the first release cannot read a claim's signature. Another can, unless the nodes have a new database.
	if answer.status == http.StatusForbidden && n.forbidden.Add(1) <= maxForbidden {
		err = errors.Unwrap(err)
	}
	return answer, err
}

// onOneNode moves on after a failure: to the next URL, and to a new connection, which a balancer may give to another node.
func (n *nodes) onOneNode(call func(base string) error) error {
	turn := n.turn.Load()
	err := call(n.bases[turn%uint64(len(n.bases))])
	if err == nil {
		n.forbidden.Store(0)
	} else if !errors.Is(err, model.ErrConflict) && !errors.Is(err, context.Canceled) && n.turn.CompareAndSwap(turn, turn+1) {
		n.client.CloseIdleConnections()
	}
	return err
}
