package api_test

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/server/api"
)

func loadDescription(t *testing.T) *openapi3.T {
	t.Helper()
	doc, err := openapi3.NewLoader().LoadFromFile("openapi.yaml")
	require.NoError(t, err)
	require.NoError(t, doc.Validate(t.Context()))
	return doc
}

func TestTheDescriptionAndTheManualHaveExactlyTheRoutes(t *testing.T) {
	t.Parallel()
	served, described, listed := map[string]any{}, map[string]any{}, map[string]any{}
	parameter := regexp.MustCompile(`[:*](\w+)`)
	for _, route := range api.Routes() {
		served[route.Method+" "+parameter.ReplaceAllString(route.Path, "{$1}")] = string(route.Access)
	}
	for path, item := range loadDescription(t).Paths.Map() {
		for method, operation := range item.Operations() {
			described[method+" "+path] = operation.Extensions["x-access"]
		}
	}
	require.Equal(t, served, described)
	manual, err := os.ReadFile("../../docs/api.md")
	require.NoError(t, err)
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+ /.*?)` \\| (.*?) \\|").FindAllStringSubmatch(string(manual), -1) {
		listed[row[1]] = row[2]
	}
	require.Equal(t, served, listed)
}

// examiner calls a real node, and holds each request and answer to the description.
type examiner struct {
	*testing.T
	doc        *openapi3.T
	url, token string
	// untried has the operations that have not yet succeeded.
	untried map[string]*routers.Route
}

const examinerToken = "an-admin-token-for-the-description"

func newExaminer(t *testing.T, settings conf.Settings) *examiner {
	settings.AdminToken = examinerToken
	e := &examiner{T: t, doc: loadDescription(t), url: nodetest.Start(t, settings).URL, token: examinerToken}
	// The description leaves room for new fields. Here one that it lacks is a failure.
	for _, schema := range e.doc.Components.Schemas {
		schema.Value.AdditionalProperties.Has = new(false)
	}
	e.untried = e.routes()
	return e
}

func (e *examiner) routes() map[string]*routers.Route {
	routes := map[string]*routers.Route{}
	for path, item := range e.doc.Paths.Map() {
		for method, operation := range item.Operations() {
			routes[operation.OperationID] = &routers.Route{Spec: e.doc, Path: path, PathItem: item, Method: method, Operation: operation}
		}
	}
	return routes
}

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

// call takes the value of the path's parameter, or else a query.
func (e *examiner) call(status int, operation, value, body string) []byte {
	e.Helper()
	route := e.routes()[operation]
	path, params := route.Path+value, map[string]string{}
	if match := pathParameter.FindStringSubmatch(route.Path); match != nil {
		path, params[match[1]] = strings.Replace(route.Path, match[0], value, 1), value
	}
	request, err := http.NewRequestWithContext(e.Context(), route.Method, e.url+path, strings.NewReader(body))
	require.NoError(e, err)
	request.Close = true
	request.Header = http.Header{"Authorization": {"Bearer " + e.token}, "Content-Type": {"application/json"}}
	if operation == "sendEvents" {
		request.Header.Set("Content-Type", "application/cloudevents+json")
	}
	options := &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, IncludeResponseStatus: true}
	// A message's body is opaque bytes, whatever its type.
	options.ExcludeRequestBody = operation == "send"
	input := &openapi3filter.RequestValidationInput{Request: request, Route: route, PathParams: params, Options: options}
	if status < 400 {
		assert.NoError(e, openapi3filter.ValidateRequest(e.Context(), input), operation)
		assert.NotNil(e, route.Operation.Responses.Status(status), "%s has no %d", operation, status)
		delete(e.untried, operation)
	}
	response, err := (&http.Client{CheckRedirect: stayPut}).Do(request)
	require.NoError(e, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(e, err)
	assert.Equal(e, status, response.StatusCode, "%s: %.300s", operation, answer)
	// The library has no decoder for pages and scripts.
	options.ExcludeResponseBody = status < 300 && slices.Contains(route.Operation.Tags, "Console")
	assert.NoError(e, openapi3filter.ValidateResponse(e.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: response.StatusCode, Header: response.Header, Body: io.NopCloser(bytes.NewReader(answer)), Options: options,
	}), operation)
	return answer
}

func decoded[T any](e *examiner, answer []byte) (value T) {
	e.Helper()
	require.NoError(e, json.Unmarshal(answer, &value))
	return value
}

func init() {
	openapi3filter.RegisterBodyDecoder("application/cloudevents+json", openapi3filter.JSONBodyDecoder)
}

func TestRealAnswersFitTheDescription(t *testing.T) {
	t.Parallel()
	settings := nodetest.Servers(t)
	signingOn := settings
	withProvider(t, &signingOn)
	e := newExaminer(t, signingOn)
	e.lists()
	e.configuration()
	e.history()
	e.tasks(settings.AMQPURLs[0])
	e.access()
	e.lostNode(settings)
	e.lists()
	e.call(204, "deleteQueueConfig", "main.default", "")
	e.call(204, "deleteConsumerConfig", "1", "")
	e.call(204, "deleteMessageConfig", "order", "")
	require.Empty(t, slices.Sorted(maps.Keys(e.untried)))
}

func TestErrorsFitTheDescription(t *testing.T) {
	t.Parallel()
	e := newExaminer(t, nodetest.Embedded(t))
	e.call(200, "getStatus", "", "")
	e.call(404, "send", "nameless", "{}")
	e.call(413, "send", "nameless", strings.Repeat("x", model.DefaultMaxMessageBytes+1))
	e.call(400, "replay", "", `{"title": "order"}`)
	e.call(404, "getMessage", model.NewID().String(), "")
	e.call(404, "retryTask", "42", "")
	e.token = decoded[model.Token](e, e.call(201, "createToken", "", `{"name": "shop", "role": "sender"}`)).Token
	e.call(403, "getMetrics", "", "")
	e.token = "wrong"
	for operation, route := range e.routes() {
		if route.Operation.Security == nil {
			e.call(401, operation, strings.Repeat("1", strings.Count(route.Path, "{")), "")
		}
	}
}

// lostNode stops a second node that has a message in its spool.
func (e *examiner) lostNode(settings conf.Settings) {
	settings.AMQPURLs, settings.DataDir = []string{"amqp://" + testrig.FreeAddr()}, e.TempDir()
	other := nodetest.Start(e.T, settings)
	other.Send("order", "")
	require.NoError(e, other.Stop())
	var lost []model.LostNode
	testrig.WaitFor(e.T, "the lost node", func() bool {
		lost = decoded[model.Status](e, e.call(200, "getStatus", "", "")).LostNodes
		return len(lost) > 0
	})
	e.call(204, "dismissNode", lost[0].ID.String(), "")
}

// lists calls all that takes no input.
func (e *examiner) lists() {
	for operation, route := range e.routes() {
		if route.Method == http.MethodGet && route.Operation.Responses.Status(http.StatusOK) != nil && !strings.Contains(route.Path, "{") {
			e.call(200, operation, "", "")
		}
	}
	e.call(200, "getProfile", "heap", "")
	page := e.call(200, "getConsole", "", "")
	e.call(200, "getAsset", string(regexp.MustCompile(`assets/([^"]+)"`).FindSubmatch(page)[1]), "")
}

func (e *examiner) configuration() {
	failing := testrig.NewConsumer(e).Answer(testrig.Status(500, "no"))
	e.call(201, "putMessageConfig", "order", `{}`)
	e.call(200, "putMessageConfig", "order", `{"backoff": 1.5, "history": "all"}`)
	e.call(200, "patchMessageConfig", "order", `{"useDelayRetry": false}`)
	e.call(200, "getMessageConfig", "order", "")
	e.call(201, "createConsumerConfig", "", `{"messageName": "order", "url": "`+failing.URL+`", "headers": {"A": "b"}, "secret": "whsec_c2VjcmV0"}`)
	e.call(200, "patchConsumerConfig", "1", `{"timeOut": 5}`)
	e.call(200, "getConsumerConfig", "1", "")
	e.call(201, "putQueueConfig", "main.default", `{"qos": 10}`)
	e.call(200, "patchQueueConfig", "main.default", `{"parallelCount": 2}`)
	e.call(200, "getQueueConfig", "main.default", "")
	e.call(201, "putMessageConfig", "mispelt", `{}`)
	e.call(200, "patchMessageRow", "2", `{"messageName": "misspelt"}`)
	e.call(200, "getMessageRow", "2", "")
	e.call(204, "deleteMessageRow", "2", "")
	e.call(201, "putQueueConfig", "mispelt", `{}`)
	e.call(200, "patchQueueRow", "2", `{"queueName": "misspelt"}`)
	e.call(200, "getQueueRow", "2", "")
	e.call(204, "deleteQueueRow", "2", "")
	e.call(200, "applyConfig", "", `{"messages": [{"messageName": "order"}, {"messageName": "new"}], "prune": true, "dryRun": true}`)
	e.call(200, "applyConfig", "", `{"messages": []}`)
	e.call(201, "putMessageConfig", "report", `{"bodySchema": {"type": "object"}}`)
	e.call(201, "createConsumerConfig", "", `{"messageName": "report", "url": "`+testrig.NewConsumer(e).URL+`"}`)
	for _, name := range []string{"first", "second"} {
		e.call(201, "putScheduleConfig", name, `{"messageName": "report", "cron": "@yearly", "body": {}}`)
	}
	e.call(200, "patchScheduleConfig", "first", `{"timeZone": "Europe/Berlin"}`)
	e.call(200, "getScheduleConfig", "first", "")
	e.call(202, "runSchedule", "first", "")
	e.call(200, "patchScheduleRow", "2", `{"paused": true}`)
	e.call(200, "getScheduleRow", "2", "")
	e.call(200, "listSchedules", "", "")
	e.call(204, "deleteScheduleRow", "2", "")
	e.call(204, "deleteScheduleConfig", "first", "")
	e.call(200, "tryConsumer", "", `{"consumer": {"messageName": "order", "transform": "[body]"}, "message": {"body": 1}}`)
}

func (e *examiner) history() {
	id := decoded[model.SendResult](e, e.call(202, "send", "order", "{}")).ID.String()
	later := e.call(200, "sendBatch", "", `{"messages": [{"name": "nameless"}, {"name": "order", "body": 1, "idempotencyKey": "k", "orderKey": "o", "meta": {"a": "b"}}]}`)
	require.Len(e, decoded[model.BatchResponse](e, later).Results, 2)
	testrig.WaitFor(e, "two dead deliveries", func() bool {
		groups := decoded[model.DeadGroups](e, e.call(200, "groupDead", "", ""))
		return len(groups.Items) == 1 && groups.Items[0].Count == 2
	})
	e.call(200, "listHeldKeys", "?consumer=1&limit=1", "")
	e.call(200, "getMessage", id, "")
	e.call(200, "getBody", id, "")
	e.call(200, "listFeed", "?name=ord*&since=2020-01-01T00:00:00Z&recordedSince=2020-01-01T00:00:00Z&limit=1", "")
	e.call(200, "getFeedMessages", "?ids="+id+","+decoded[model.BatchResponse](e, later).Results[1].ID.String(), "")
	e.call(202, "sendEvents", "", `{"specversion": "1.0", "id": "1", "source": "/shop", "type": "order", "data": {}}`)
	e.call(200, "listMessages", "?name=order&key=k&state=dead&limit=1&since=2020-01-01T00:00:00Z", "")
	e.call(200, "patchConsumerConfig", "1", `{"paused": true}`)
	e.call(200, "replay", "", `{"consumer": 1}`)
	e.call(200, "listDeliveries", "?consumer=1&state=waiting&limit=1", "")
	e.call(200, "getStatus", "", "")
	e.call(200, "cancelMessage", id, "")
	e.call(200, "cancel", "", `{"name": "order", "dryRun": true}`)
	e.call(202, "cancel", "", `{"name": "order", "key": "unsent"}`)
	e.call(202, "cancelMessage", model.NewScheduledID().String(), "")
	e.call(200, "patchMessageConfig", "order", `{"tags": {"n": "body"}, "retention": 3600}`)
	e.call(200, "listMessages", "?tag=n:1&orderKey=o", "")
	e.call(200, "erase", "", `{"id": "`+id+`"}`)
	e.call(200, "getMessage", id, "")
	e.call(200, "replay", "", `{"name": "order", "state": "any", "dryRun": true}`)
}

func (e *examiner) access() {
	token := decoded[model.Token](e, e.call(201, "createToken", "", `{"name": "shop", "role": "sender", "messages": ["order*"], "rateLimit": 0.5, "expiresAt": "`+time.Now().AddDate(1, 0, 0).Format(time.RFC3339)+`"}`))
	e.call(200, "logIn", "", `{"token": "`+token.Token+`"}`)
	e.call(200, "listTokens", "", "")
	e.call(204, "logOut", "", "")
	e.call(200, "offerSignOn", "", "")
	e.call(200, "startSignOn", "", `{"page": "https://jmsg.example/"}`)
	e.call(303, "finishSignOn", "?state=old&code=1", "")
	e.call(204, "revokeToken", "1", "")
}

// tasks plays a worker.
func (e *examiner) tasks(broker string) {
	connection, err := amqp.Dial(broker)
	require.NoError(e, err)
	defer connection.Close()
	channel, err := connection.Channel()
	require.NoError(e, err)
	_, err = channel.QueueDeclare("state.one", false, false, true, false, nil)
	require.NoError(e, err)
	take := func(queue string) (body []byte) {
		testrig.WaitFor(e, "a message in "+queue, func() bool {
			message, ok, err := channel.Get(queue, true)
			require.NoError(e, err)
			body = message.Body
			return ok
		})
		return body
	}
	ticketOf := func(url string) string { return strings.Split(url, "/")[5] }
	callback := testrig.NewConsumer(e).URL

	e.call(202, "submitTask", "", `{"mission": "export", "missionID": "42", "stateParam": {}, "stateCallBack": {"endMissionUrl": "`+callback+`"}}`)
	e.call(200, "getTask", "42", "")
	urls := decoded[model.TaskMessage](e, take("task.export")).StateCallBack
	e.call(200, "reportStart", ticketOf(urls.StartMissionURL), `{"queue": "state.one"}`)
	e.call(200, "reportProgress", ticketOf(urls.ProgressMissionURL), `{"queue": "state.one", "percent": 12.5, "note": "reading"}`)
	e.call(202, "instructTask", "42", `{"instruction": "hurry", "param": [1], "callBackUrl": "`+callback+`"}`)
	e.call(200, "answerInstruction", ticketOf(decoded[model.InstructionMessage](e, take("state.one")).CallBackURL), `{"ok": true}`)
	e.call(202, "broadcast", "", `{"instruction": "pause"}`)
	e.call(409, "reportEnd", ticketOf(urls.EndMissionURL), `{"queue": "state.other"}`)
	e.call(200, "reportEnd", ticketOf(urls.EndMissionURL), `{"queue": "state.one", "result": {"rows": 3}}`)
	e.call(200, "reportStart", ticketOf(urls.StartMissionURL), `{"queue": "state.other"}`)
	e.call(200, "listTasks", "?mission=export&state=succeeded", "")

	const claim = `{"missions": ["print"], "wait": 0.1, "hold": 3600, "worker": "laptop"}`
	e.call(204, "claimTask", "", claim)
	e.call(202, "submitTask", "", `{"mission": "print", "missionID": "43", "retries": 1, "retryDelay": 3600}`)
	urls = decoded[model.ClaimedTask](e, e.call(200, "claimTask", "", claim)).StateCallBack
	e.call(202, "instructTask", "43", `{"instruction": "hurry", "callBackUrl": "`+callback+`"}`)
	e.call(202, "broadcast", "", `{"instruction": "reload"}`)
	e.call(200, "reportProgress", ticketOf(urls.ProgressMissionURL), `{"received": ""}`)
	e.call(200, "reportEnd", ticketOf(urls.EndMissionURL), `{"state": "failed", "error": "no paper"}`)
	e.call(200, "getTask", "43", "")
	e.call(202, "retryTask", "43", "")
}
