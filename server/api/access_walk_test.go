package api_test

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

// things are what one team has, by the placeholders that routeCases use. All that only a reader may see holds {content}.
type things struct {
	admin  nodetest.Node
	values map[string]string
	spares int
}

func newThings(t *testing.T, admin nodetest.Node, team string) *things {
	content := "content-of-" + team
	failing := testrig.NewConsumer(t).Answer(testrig.Status(http.StatusConflict, content))
	th := &things{admin: admin, values: map[string]string{
		"team": team, "name": team + ".order", "content": content, "host": strings.TrimPrefix(failing.URL, "http://"),
		"queue": team + ".queue", "mission": team + ".export", "task": team + "-task", "schedule": team + ".nightly",
	}}
	th.set("queueRow", "PUT /v1/config/queues/{queue}", `{}`)
	th.set("nameRow", "PUT /v1/config/messages/{name}",
		`{"team": "{team}", "subscribers": "{team}", "queueName": "{queue}", "useDelayRetry": false, "ordered": true, "tags": {"who": "body.who"}}`)
	th.set("consumer", "POST /v1/config/consumers", `{"team": "{team}", "messageName": "{name}", "url": "http://{host}/{content}", "holdOnDead": true}`)
	th.set("scheduleRow", "PUT /v1/config/schedules/{schedule}", `{"team": "{team}", "messageName": "{name}", "cron": "@daily", "paused": true, "body": "{content}"}`)
	th.call(admin, "POST /v1/tasks", `{"mission": "{mission}", "missionID": "{task}", "stateParam": "{content}"}`).Is(202)
	sent := admin.Send(team+".order", `{"who": "`+content+`"}`, "Content-Type: application/json", "Jmsg-Meta-Who: "+content, "Jmsg-Order-Key: k", "Idempotency-Key: k")
	th.values["message"] = admin.Await(sent.ID, model.StateDead).ID.String()
	// What the walk sends goes to a name of its own, and leaves the counts of the first as they are.
	th.values["busy"] = team + ".busy"
	th.call(admin, "PUT /v1/config/messages/{busy}", `{"team": "{team}", "subscribers": "{team}"}`).Is(201)
	th.call(admin, "PUT /v1/config/schedules/{busy}", `{"team": "{team}", "messageName": "{busy}", "cron": "@daily", "paused": true}`).Is(201)
	return th
}

func (th *things) set(placeholder, call, body string) {
	th.values[placeholder] = fmt.Sprint(nodetest.Decode[struct{ ID int64 }](th.call(th.admin, call, body).Is(201)).ID)
}

// spares are made anew for each call that may use one up. Each has the call that makes it.
var spares = map[string][2]string{
	"spareName":     {"PUT /v1/config/messages/{spare}", `{"team": "{team}", "subscribers": "{team}"}`},
	"spareConsumer": {"POST /v1/config/consumers", `{"team": "{team}", "messageName": "{spare}*", "url": "http://{host}/{spare}"}`},
	"spareQueue":    {"PUT /v1/config/queues/{spare}", `{}`},
	"spareSchedule": {"PUT /v1/config/schedules/{spare}", `{"team": "{team}", "messageName": "{busy}", "cron": "@daily", "paused": true}`},
	"spareToken":    {"POST /v1/tokens", `{"name": "{spare}", "role": "viewer"}`},
}

func (th *things) renewSpare(kind string) {
	th.spares++
	if th.values["spare"] = fmt.Sprint(th.values["team"], ".spare", th.spares); kind != "" {
		th.set("spareID", spares[kind][0], spares[kind][1])
	}
}

var placeholder = regexp.MustCompile(`\{\w+\}`)

func (th *things) fill(text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(name string) string { return th.values[strings.Trim(name, "{}")] })
}

func (th *things) call(as nodetest.Node, call, body string, headers ...string) nodetest.Answer {
	return as.Call(th.fill(call), th.fill(body), headers...)
}

// state is all that a stranger's call must leave as it is.
func (th *things) state() (state string) {
	for _, path := range []string{"/v1/config", "/v1/messages/{message}", "/v1/tasks/{task}"} {
		state += th.call(th.admin, "GET "+path, "").Is(200).Body
	}
	return state
}

// actsAs states the roles on their own, so that a slip in the product's table shows.
var actsAs = map[string]string{
	"admin": "admin editor reader viewer sender worker", "editor": "editor reader viewer sender",
	"reader": "reader viewer", "viewer": "viewer", "sender": "sender", "worker": "worker",
}

type walker struct {
	nodetest.Node
	role, team string
}

func (w walker) mayCall(c routeCase) bool {
	return c.least == "public" || w.role != "" && (c.least == "anyone" ||
		slices.ContainsFunc(strings.Fields(c.least), func(role string) bool { return slices.Contains(strings.Fields(actsAs[w.role]), role) }))
}

func TestEveryRouteAsEveryRoleOnItsOwnAndAnotherTeamsThings(t *testing.T) {
	var operations []string
	for path, item := range loadDescription(t).Paths.Map() {
		for method := range item.Operations() {
			operations = append(operations, method+" "+path)
		}
	}
	require.ElementsMatch(t, operations, slices.Collect(maps.Keys(routeCases)), "each route of openapi.yaml needs a line in routeCases")
	nodetest.Each(t, func(t *testing.T, settings conf.Settings) {
		admin := startGuarded(t, settings)
		own, others := newThings(t, admin, "shop"), newThings(t, admin, "billing")
		testrig.WaitFor(t, "the counts", func() bool {
			status, scrape := admin.Call("GET /v1/status", "").Body, admin.Call("GET /metrics", "").Body
			return strings.Count(status, `"heldKeys":1`) == 2 && len(nodetest.Get[model.DeadGroups](admin, "/v1/dead").Items) == 2 && strings.Contains(scrape, "billing.export")
		})
		walkers := []walker{{Node: admin.As("")}, {Node: admin.As("wrong")}, {Node: admin.As(adminToken + "x")}}
		for role := range actsAs {
			for _, team := range []string{"", "shop"} {
				made := admin.Call("POST /v1/tokens", grantOf(role, team))
				if role == "editor" && team == "" || role == "admin" && team != "" {
					made.Fails(400, model.CodeInvalid)
					continue
				}
				walkers = append(walkers, walker{admin.As(nodetest.Decode[model.Token](made.Is(201)).Token), role, team})
			}
		}
		// Reads come first, since the writes fill the lists.
		slices.Sort(operations)
		for _, reads := range []bool{true, false} {
			for _, operation := range operations {
				for _, w := range walkers {
					if strings.HasPrefix(operation, "GET ") == reads {
						w.walk(t, operation, own, others)
					}
				}
			}
		}
	})
}

func (w walker) walk(t *testing.T, operation string, own, others *things) {
	c := routeCases[operation]
	method, path, _ := strings.Cut(operation, " ")
	if c.path != "" {
		path = c.path
	}
	label := fmt.Sprintf("%s as %q of %q", operation, w.role, w.team)
	if c.least == "signed" {
		assert.Equal(t, c.ok, own.call(w.Node, method+" "+path, c.body).Status, label)
		return
	}
	if !w.mayCall(c) {
		refusal := map[bool]int{true: 401, false: 403}[w.role == ""]
		for _, th := range []*things{own, others} {
			th.values["spare"], th.values["spareID"] = "spare", "999"
			assert.Equal(t, refusal, th.call(w.Node, method+" "+path, c.body).Status, label)
			if method == http.MethodGet {
				assert.Equal(t, refusal, th.call(w.Node, "HEAD "+path, "").Status, label)
			}
		}
		return
	}
	for _, th := range []*things{own, others} {
		th.renewSpare(c.spare)
		foreign := w.team != "" && (th == others || c.adminsOwn)
		before := ""
		if foreign && method != http.MethodGet {
			before = th.state()
		}
		answer, asked := th.call(w.Node, method+" "+path, c.body, cmp.Or(c.header, "Accept: */*")), th.fill(path+c.body+c.tells)
		if before != "" {
			assert.Equal(t, before, th.state(), label)
		}
		if w.team != "" {
			for _, sign := range []string{"billing", others.values["host"], others.values["message"], others.values["content"]} {
				assert.True(t, strings.Contains(asked, sign) || !strings.Contains(answer.Body, sign), "%s shows %s: %s", label, sign, answer.Body)
			}
		}
		if w.role == "viewer" {
			assert.NotContains(t, answer.Body, "content-of-", label)
		}
		switch {
		case foreign && c.foreign == refusedOrNotFound:
			assert.Contains(t, []int{403, 404}, answer.Status, "%s, on another's: %s", label, answer.Body)
		case foreign && c.foreign != 0:
			assert.Equal(t, c.foreign, answer.Status, "%s, on another's: %s", label, answer.Body)
		case !assert.Equal(t, c.ok, answer.Status, "%s: %s", label, answer.Body), c.shows == "":
		case foreign:
			assert.NotContains(t, answer.Body, th.fill(c.shows), label)
		case w.role != "viewer" || !strings.Contains(c.shows, "{content}"):
			assert.Contains(t, answer.Body, th.fill(c.shows), label)
		default:
			assert.Contains(t, answer.Body, th.values["team"], label)
		}
	}
}
