package api_test

// routeCase says who may call a route, and what comes of a call on a team's things.
type routeCase struct {
	// least is the least role, several with spaces between, or public, anyone or signed.
	least string
	// path takes the place of the route's. It and body have the placeholders of things.
	path, body string
	header     string
	// spare is the kind of row that the call gets as {spare} and {spareID}.
	spare string
	// ok is the status, and shows a part of the answer, for a caller who reaches the things.
	ok    int
	shows string
	// foreign is the status for another team. If it is 0, that team gets ok, without what shows.
	foreign int
	// tells is what a refusal may say beyond what was asked: whose a row is, or the ID that a name and a key give.
	tells string
	// adminsOwn says that the things are no team's.
	adminsOwn bool
}

const (
	consumerBody = `{"team": "{team}", "messageName": "{busy}", "url": "http://{host}/{spare}", "paused": true}`
	nameBody     = `{"team": "{team}", "subscribers": "{team}"}`
	scheduleBody = `{"team": "{team}", "messageName": "{busy}", "cron": "@hourly", "paused": true}`
	eventBody    = `{"specversion": "1.0", "id": "{spare}", "source": "walk", "type": "{busy}"}`
	noNode       = "01900000-0000-7000-8000-000000000000"
)

var routeCases = map[string]routeCase{
	"POST /v1/send/{name}": {least: "sender", path: "/v1/send/{busy}", ok: 202, foreign: 403},
	"POST /v1/send":        {least: "sender", body: `{"messages": [{"name": "{busy}"}]}`, ok: 200, shows: `"status":"queued"`},
	"POST /v1/events":      {least: "sender", body: eventBody, header: "Content-Type: application/cloudevents+json", ok: 202, foreign: 403},

	"GET /v1/feed":               {least: "reader", path: "/v1/feed?since=2020-01-01T00:00:00Z", ok: 200, shows: "{message}"},
	"GET /v1/feed/messages":      {least: "reader", path: "/v1/feed/messages?ids={message}", ok: 200, shows: "{content}"},
	"GET /v1/messages":           {least: "viewer", ok: 200, shows: `"who":"{content}"`},
	"GET /v1/messages/{id}":      {least: "viewer", path: "/v1/messages/{message}", ok: 200, shows: "who:{content}", foreign: 404},
	"GET /v1/messages/{id}/body": {least: "reader", path: "/v1/messages/{message}/body", ok: 200, shows: "{content}", foreign: 404},
	"DELETE /v1/messages/{id}":   {least: "editor", path: "/v1/messages/{message}", ok: 200, foreign: 404},
	"GET /v1/deliveries":         {least: "viewer", ok: 200, shows: `"response":"{content}"`},
	"GET /v1/dead":               {least: "viewer", ok: 200, shows: `"response":"{content}"`},
	"GET /v1/held-keys":          {least: "viewer", ok: 200, shows: "{content}"},
	"POST /v1/replay":            {least: "editor", body: `{"name": "{name}", "dryRun": true}`, ok: 200, shows: `"replayed":1`},
	"POST /v1/cancel":            {least: "sender", body: `{"name": "{name}", "key": "k"}`, ok: 200, foreign: refusedOrNotFound, tells: "{message}"},
	"POST /v1/erase":             {least: "editor", body: `{"tag": "who:{content}", "dryRun": true}`, ok: 200, shows: `"erased":1`},

	"GET /v1/config":        {least: "reader", ok: 200, shows: "{content}"},
	"POST /v1/config/apply": {least: "editor", body: `{"messages": [{"messageName": "{busy}", "team": "{team}", "subscribers": "{team}"}]}`, ok: 200, foreign: 403},
	"POST /v1/config/try":   {least: "editor", body: `{"consumer": {"id": {consumer}}}`, ok: 200, shows: "{content}", foreign: 404},

	"GET /v1/config/messages":              {least: "viewer", ok: 200, shows: "{name}"},
	"GET /v1/config/messages/{name}":       {least: "viewer", ok: 200, shows: "{name}", foreign: 404},
	"PUT /v1/config/messages/{name}":       {least: "editor", path: "/v1/config/messages/{busy}", body: nameBody, ok: 200, foreign: 403},
	"PATCH /v1/config/messages/{name}":     {least: "editor", body: `{}`, ok: 200, foreign: 403},
	"DELETE /v1/config/messages/{name}":    {least: "editor", path: "/v1/config/messages/{spare}", spare: "spareName", ok: 204, foreign: 403},
	"GET /v1/config/rows/messages/{id}":    {least: "viewer", path: "/v1/config/rows/messages/{nameRow}", ok: 200, shows: "{name}", foreign: 404},
	"PATCH /v1/config/rows/messages/{id}":  {least: "editor", path: "/v1/config/rows/messages/{nameRow}", body: `{}`, ok: 200, foreign: 403, tells: "{team}"},
	"DELETE /v1/config/rows/messages/{id}": {least: "editor", path: "/v1/config/rows/messages/{spareID}", spare: "spareName", ok: 204, foreign: 403, tells: "{team}"},

	"GET /v1/config/consumers":         {least: "viewer", ok: 200, shows: "{content}"},
	"POST /v1/config/consumers":        {least: "editor", body: consumerBody, ok: 201, foreign: 403},
	"GET /v1/config/consumers/{id}":    {least: "viewer", path: "/v1/config/consumers/{consumer}", ok: 200, shows: "{content}", foreign: 404},
	"PATCH /v1/config/consumers/{id}":  {least: "editor", path: "/v1/config/consumers/{consumer}", body: `{}`, ok: 200, foreign: 403, tells: "{team}"},
	"DELETE /v1/config/consumers/{id}": {least: "editor", path: "/v1/config/consumers/{spareID}", spare: "spareConsumer", ok: 204, foreign: 403, tells: "{team}"},

	"GET /v1/config/queues":              {least: "viewer", ok: 200, shows: "{queue}", adminsOwn: true},
	"GET /v1/config/queues/{name}":       {least: "viewer", path: "/v1/config/queues/{queue}", ok: 200, shows: "{queue}", foreign: 404, adminsOwn: true},
	"PUT /v1/config/queues/{name}":       {least: "admin", path: "/v1/config/queues/{queue}", body: `{}`, ok: 200},
	"PATCH /v1/config/queues/{name}":     {least: "admin", path: "/v1/config/queues/{queue}", body: `{}`, ok: 200},
	"DELETE /v1/config/queues/{name}":    {least: "admin", path: "/v1/config/queues/{spare}", spare: "spareQueue", ok: 204},
	"GET /v1/config/rows/queues/{id}":    {least: "viewer", path: "/v1/config/rows/queues/{queueRow}", ok: 200, shows: "{queue}", foreign: 404, adminsOwn: true},
	"PATCH /v1/config/rows/queues/{id}":  {least: "admin", path: "/v1/config/rows/queues/{queueRow}", body: `{}`, ok: 200},
	"DELETE /v1/config/rows/queues/{id}": {least: "admin", path: "/v1/config/rows/queues/{spareID}", spare: "spareQueue", ok: 204},

	"GET /v1/schedules":                     {least: "viewer", ok: 200, shows: "{schedule}"},
	"GET /v1/config/schedules":              {least: "viewer", ok: 200, shows: "{content}"},
	"GET /v1/config/schedules/{name}":       {least: "viewer", path: "/v1/config/schedules/{schedule}", ok: 200, shows: "{content}", foreign: 404},
	"PUT /v1/config/schedules/{name}":       {least: "editor", path: "/v1/config/schedules/{busy}", body: scheduleBody, ok: 200, foreign: 403},
	"PATCH /v1/config/schedules/{name}":     {least: "editor", path: "/v1/config/schedules/{schedule}", body: `{}`, ok: 200, foreign: 403},
	"DELETE /v1/config/schedules/{name}":    {least: "editor", path: "/v1/config/schedules/{spare}", spare: "spareSchedule", ok: 204, foreign: 403},
	"POST /v1/config/schedules/{name}/run":  {least: "editor", path: "/v1/config/schedules/{busy}/run", ok: 202, foreign: 404},
	"GET /v1/config/rows/schedules/{id}":    {least: "viewer", path: "/v1/config/rows/schedules/{scheduleRow}", ok: 200, shows: "{content}", foreign: 404},
	"PATCH /v1/config/rows/schedules/{id}":  {least: "editor", path: "/v1/config/rows/schedules/{scheduleRow}", body: `{}`, ok: 200, foreign: 403, tells: "{team}"},
	"DELETE /v1/config/rows/schedules/{id}": {least: "editor", path: "/v1/config/rows/schedules/{spareID}", spare: "spareSchedule", ok: 204, foreign: 403, tells: "{team}"},

	"POST /v1/tasks":                          {least: "sender", body: `{"mission": "{busy}"}`, ok: 202, foreign: 403},
	"GET /v1/tasks":                           {least: "viewer sender", ok: 200, shows: "{content}"},
	"GET /v1/tasks/{missionID}":               {least: "viewer sender", path: "/v1/tasks/{task}", ok: 200, shows: "{content}", foreign: 403},
	"POST /v1/tasks/{missionID}/instructions": {least: "sender", path: "/v1/tasks/{task}/instructions", body: `{"instruction": "resume"}`, ok: 202, foreign: 403},
	"POST /v1/tasks/{missionID}/retry":        {least: "sender", path: "/v1/tasks/{task}/retry", ok: 409, foreign: 403},
	"POST /v1/tasks/claim":                    {least: "worker", body: `{"missions": ["{team}.idle"], "wait": 0}`, ok: 204, foreign: 403},
	"POST /v1/instructions":                   {least: "sender", body: `{"instruction": "resume"}`, ok: 202, foreign: 403, adminsOwn: true},
	"POST /v1/worker/{ticket}/start":          {least: "signed", path: "/v1/worker/forged/start", body: `{}`, ok: 403},
	"POST /v1/worker/{ticket}/progress":       {least: "signed", path: "/v1/worker/forged/progress", body: `{}`, ok: 403},
	"POST /v1/worker/{ticket}/end":            {least: "signed", path: "/v1/worker/forged/end", body: `{}`, ok: 403},
	"POST /v1/worker/{ticket}/answer":         {least: "signed", path: "/v1/worker/forged/answer", body: `{}`, ok: 403},

	"GET /v1/status":             {least: "viewer", ok: 200, shows: "{content}"},
	"DELETE /v1/lost-nodes/{id}": {least: "admin", path: "/v1/lost-nodes/" + noNode, ok: 404},
	"GET /v1/rates":              {least: "viewer", ok: 200},
	"GET /metrics":               {least: "viewer", ok: 200, shows: "{host}"},
	"GET /openapi.yaml":          {least: "anyone", ok: 200},
	"GET /healthz":               {least: "public", ok: 200},
	"GET /readyz":                {least: "public", ok: 200},
	"GET /debug/pprof/{profile}": {least: "admin", path: "/debug/pprof/threadcreate", ok: 200},

	"GET /":                  {least: "public", ok: 200},
	"GET /assets/{file}":     {least: "public", path: "/assets/logo.svg", ok: 200},
	"GET /v1/whoami":         {least: "anyone", ok: 200},
	"POST /v1/login":         {least: "public", body: `{}`, ok: 401},
	"GET /v1/sso":            {least: "public", ok: 200},
	"POST /v1/sso/start":     {least: "public", body: `{}`, ok: 404},
	"GET /v1/sso/callback":   {least: "public", ok: 200}, // the page that it leads back to
	"POST /v1/logout":        {least: "anyone", ok: 204},
	"GET /v1/tokens":         {least: "admin", ok: 200},
	"POST /v1/tokens":        {least: "admin", body: `{"name": "{spare}", "role": "viewer"}`, ok: 201},
	"DELETE /v1/tokens/{id}": {least: "admin", path: "/v1/tokens/{spareID}", spare: "spareToken", ok: 204},
	"GET /v1/audit":          {least: "viewer", ok: 200, shows: "{content}"},
}

// refusedOrNotFound is 403 for a sender, and 404 for an editor, who may cancel its own deliveries of any name.
const refusedOrNotFound = -1
