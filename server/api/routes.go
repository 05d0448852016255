package api

import "net/http"

// Route is one line of the API.
type Route struct {
	Method string
	// Path has gin's form, in which ":name" is a parameter.
	Path   string
	Access Access
	handle handlerFunc
}

// handlerFunc answers a request, or returns the error to answer with.
type handlerFunc func(*API, *request) error

// Routes lists every route, with who may call it. Each GET also answers HEAD.
func Routes() []Route {
	const get, post, put, patch, del = http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete
	return []Route{
		{post, "/v1/send/:name", Sender, (*API).send},
		{post, "/v1/send", Sender, (*API).sendBatch},

		{get, "/v1/messages", Reader, withDatabase((*API).listMessages)},
		{get, "/v1/messages/:id", Reader, withDatabase((*API).showMessage)},
		{get, "/v1/messages/:id/body", Reader, withDatabase((*API).downloadBody)},
		{del, "/v1/messages/:id", Admin, withDatabase((*API).cancelMessage)},
		{get, "/v1/deliveries", Reader, withDatabase((*API).listDeliveries)},
		{get, "/v1/dead", Reader, withDatabase((*API).listDead)},
		{get, "/v1/held-keys", Reader, withDatabase((*API).listHeldKeys)},
		{post, "/v1/replay", Admin, withDatabase((*API).replay)},
		{post, "/v1/cancel", Admin, withDatabase((*API).cancel)},

		{get, "/v1/config", Reader, (*API).exportConfig},
		{post, "/v1/config/apply", Admin, withDatabase((*API).applyConfig)},
		{post, "/v1/config/try", Admin, (*API).tryConsumer},
		{get, "/v1/config/messages", Reader, messageTable.list},
		{get, "/v1/config/messages/:name", Reader, messageTable.show},
		{put, "/v1/config/messages/:name", Admin, withDatabase(messageTable.replace)},
		{patch, "/v1/config/messages/:name", Admin, withDatabase(messageTable.patch)},
		{del, "/v1/config/messages/:name", Admin, withDatabase(messageTable.delete)},
		{get, "/v1/config/consumers", Reader, consumerTable.list},
		{post, "/v1/config/consumers", Admin, withDatabase(consumerTable.replace)},
		{get, "/v1/config/consumers/:id", Reader, consumerTable.show},
		{patch, "/v1/config/consumers/:id", Admin, withDatabase(consumerTable.patch)},
		{del, "/v1/config/consumers/:id", Admin, withDatabase(consumerTable.delete)},
		{get, "/v1/config/queues", Reader, queueTable.list},
		{get, "/v1/config/queues/:name", Reader, queueTable.show},
		{put, "/v1/config/queues/:name", Admin, withDatabase(queueTable.replace)},
		{patch, "/v1/config/queues/:name", Admin, withDatabase(queueTable.patch)},
		{del, "/v1/config/queues/:name", Admin, withDatabase(queueTable.delete)},
		{get, "/v1/config/rows/messages/:id", Reader, messageRows.show},
		{patch, "/v1/config/rows/messages/:id", Admin, withDatabase(messageRows.patch)},
		{del, "/v1/config/rows/messages/:id", Admin, withDatabase(messageRows.delete)},
		{get, "/v1/config/rows/queues/:id", Reader, queueRows.show},
		{patch, "/v1/config/rows/queues/:id", Admin, withDatabase(queueRows.patch)},
		{del, "/v1/config/rows/queues/:id", Admin, withDatabase(queueRows.delete)},

		{post, "/v1/tasks", Sender, withTasks((*API).submitTask)},
		{get, "/v1/tasks", Reader, withTasks((*API).listTasks)},
		{get, "/v1/tasks/:missionID", Reader, withTasks((*API).showTask)},
		{post, "/v1/tasks/:missionID/instructions", Sender, withTasks((*API).instructTask)},
		{post, "/v1/instructions", Sender, withTasks((*API).broadcast)},
		{post, "/v1/worker/:ticket/start", Signed, withTasks((*API).startTask)},
		{post, "/v1/worker/:ticket/progress", Signed, withTasks((*API).progressTask)},
		{post, "/v1/worker/:ticket/end", Signed, withTasks((*API).endTask)},
		{post, "/v1/worker/:ticket/answer", Signed, withTasks((*API).answerInstruction)},

		{get, "/v1/status", Reader, (*API).status},
		{del, "/v1/lost-nodes/:id", Admin, withDatabase((*API).dismissNode)},
		{get, "/v1/rates", Reader, withDatabase((*API).rates)},
		{get, "/metrics", Reader, (*API).metrics},
		{get, "/openapi.yaml", Anyone, (*API).describe},
		{get, "/healthz", Public, (*API).healthz},
		{get, "/readyz", Public, (*API).readyz},
		{get, "/debug/pprof/*profile", Admin, (*API).profile},

		{get, "/", Public, (*API).consolePage},
		{get, "/assets/*file", Public, (*API).consoleAsset},
		{get, "/v1/whoami", Anyone, (*API).whoAmI},
		{post, "/v1/login", Public, (*API).logIn},
		{post, "/v1/logout", Anyone, (*API).logOut},
		{get, "/v1/tokens", Admin, withDatabase((*API).listTokens)},
		{post, "/v1/tokens", Admin, withDatabase((*API).createToken)},
		{del, "/v1/tokens/:id", Admin, withDatabase((*API).revokeToken)},
		{get, "/v1/audit", Reader, withDatabase((*API).listAudit)},
	}
}
