package events

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/jmsg-relay/jmsg/model"
)

func wordDeaths(e model.Event) string {
	what, to := humanize.Comma(e.Count)+" deliveries", ""
	if e.Count == 1 {
		what = "1 delivery"
	}
	if e.ConsumerID != 0 {
		to = " to " + wordConsumer(e)
	} else if e.URL != "" {
		to = " to " + e.URL
	}
	return fmt.Sprintf("%s of %s%s died: %s", what, e.Name, to, e.Reason)
}

func wordDown(e model.Event) string {
	return fmt.Sprintf("Deliveries of %s wait, as %s is down: %s", e.Name, wordConsumer(e), e.Reason)
}

func wordUp(e model.Event) string {
	return fmt.Sprintf("Deliveries of %s go on, as %s is up again", e.Name, wordConsumer(e))
}

func wordConsumer(e model.Event) string {
	consumer := cmp.Or(e.Label, fmt.Sprint("consumer ", e.ConsumerID))
	if e.URL == "" {
		return consumer
	}
	return fmt.Sprintf("%s (%s)", consumer, e.URL)
}

func consumerPage(id int64) string { return fmt.Sprint("consumers/", id) }

// link takes the names and values of the page's parameters in turn.
func (s *step) link(page string, parameters ...string) string {
	query := url.Values{}
	for pair := range slices.Chunk(parameters, 2) {
		query.Set(pair[0], pair[1])
	}
	return strings.TrimSuffix(strings.TrimRight(s.Console, "/")+"/#/"+page+"?"+query.Encode(), "?")
}

// minKeyBytes is the length from which a part of a path counts as a key, unless it is made of plain words.
const minKeyBytes = 16

var plainWords = regexp.MustCompile(`^[a-z]{1,20}([-_.]([a-z]{1,20}|v\d{1,2}))*$`)

// withoutKeys is a URL for a chat or a pager. Many webhooks have their key in the path.
func withoutKeys(shownURL string) string {
	scheme, rest, found := strings.Cut(shownURL, "://")
	if !found {
		return ""
	}
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		rest = rest[:end]
	}
	parts := strings.Split(rest, "/")
	parts[0] = parts[0][strings.LastIndex(parts[0], "@")+1:]
	for i, part := range parts[1:] {
		if len(part) >= minKeyBytes && !plainWords.MatchString(part) {
			parts[i+1] = model.Masked
		}
	}
	return scheme + "://" + strings.Join(parts, "/")
}
