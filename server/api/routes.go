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
		{post, "/v1/events", Sender, (*API).sendEvents},

		{get, "/v1/messages", Viewer, withDatabase((*API).listMessages)},
		{get, "/v1/messages/:id", Viewer, withDatabase((*API).showMessage)},
		{get, "/v1/messages/:id/body", Reader, withDatabase((*API).downloadBody)},
		{del, "/v1/messages/:id", Editor, withDatabase((*API).cancelMessage)},
		{get, "/v1/feed", Reader, withDatabase((*API).feed)},
		{get, "/v1/feed/messages", Reader, withDatabase((*API).feedMessages)},
		{get, "/v1/deliveries", Viewer, withDatabase((*API).listDeliveries)},
		{get, "/v1/dead", Viewer, withDatabase((*API).listDead)},
		{get, "/v1/held-keys", Viewer, withDatabase((*API).listHeldKeys)},
		{post, "/v1/replay", Editor, withDatabase((*API).replay)},
		{post, "/v1/cancel", Sender, withDatabase((*API).cancel)},
		{post, "/v1/erase", Editor, withDatabase((*API).erase)},

		{get, "/v1/config", Reader, (*API).exportConfig},
		{post, "/v1/config/apply", Editor, withDatabase((*API).applyConfig)},
		{post, "/v1/config/try", Editor, (*API).tryConsumer},
		{get, "/v1/config/messages", Viewer, messageTable.list},
		{get, "/v1/config/messages/:name", Viewer, messageTable.show},
		{put, "/v1/config/messages/:name", Editor, withDatabase(messageTable.replace)},
		{patch, "/v1/config/messages/:name", Editor, withDatabase(messageTable.patch)},
		{del, "/v1/config/messages/:name", Editor, withDatabase(messageTable.delete)},
		{get, "/v1/config/consumers", Viewer, consumerTable.list},
		{post, "/v1/config/consumers", Editor, withDatabase(consumerTable.replace)},
		{get, "/v1/config/consumers/:id", Viewer, consumerTable.show},
		{patch, "/v1/config/consumers/:id", Editor, withDatabase(consumerTable.patch)},
		{del, "/v1/config/consumers/:id", Editor, withDatabase(consumerTable.delete)},
		{get, "/v1/config/queues", Viewer, queueTable.list},
		{get, "/v1/config/queues/:name", Viewer, queueTable.show},
		{put, "/v1/config/queues/:name", Admin, withDatabase(queueTable.replace)},
		{patch, "/v1/config/queues/:name", Admin, withDatabase(queueTable.patch)},
		{del, "/v1/config/queues/:name", Admin, withDatabase(queueTable.delete)},
		{get, "/v1/config/rows/messages/:id", Viewer, messageRows.show},
		{patch, "/v1/config/rows/messages/:id", Editor, withDatabase(messageRows.patch)},
		{del, "/v1/config/rows/messages/:id", Editor, withDatabase(messageRows.delete)},
		{get, "/v1/config/rows/queues/:id", Viewer, queueRows.show},
		{patch, "/v1/config/rows/queues/:id", Admin, withDatabase(queueRows.patch)},
		{del, "/v1/config/rows/queues/:id", Admin, withDatabase(queueRows.delete)},

		{get, "/v1/schedules", Viewer, withDatabase((*API).listSchedules)},
		{get, "/v1/config/schedules", Viewer, scheduleTable.list},
		{get, "/v1/config/schedules/:name", Viewer, scheduleTable.show},
		{put, "/v1/config/schedules/:name", Editor, withDatabase(scheduleTable.replace)},
		{patch, "/v1/config/schedules/:name", Editor, withDatabase(scheduleTable.patch)},
		{del, "/v1/config/schedules/:name", Editor, withDatabase(scheduleTable.delete)},
		{post, "/v1/config/schedules/:name/run", Editor, (*API).runSchedule},
		{get, "/v1/config/rows/schedules/:id", Viewer, scheduleRows.show},
		{patch, "/v1/config/rows/schedules/:id", Editor, withDatabase(scheduleRows.patch)},
		{del, "/v1/config/rows/schedules/:id", Editor, withDatabase(scheduleRows.delete)},

		{post, "/v1/tasks", Sender, withDatabase((*API).submitTask)},
		{get, "/v1/tasks", ViewerOrSender, withDatabase((*API).listTasks)},
		{get, "/v1/tasks/:missionID", ViewerOrSender, withDatabase((*API).showTask)},
		{post, "/v1/tasks/:missionID/instructions", Sender, withDatabase((*API).instructTask)},
		{post, "/v1/tasks/:missionID/retry", Sender, withDatabase((*API).retryTask)},
		{post, "/v1/instructions", Sender, withDatabase((*API).broadcast)},
		{post, "/v1/tasks/claim", Worker, withDatabase((*API).claimTask)},
		{post, "/v1/worker/:ticket/start", Signed, withDatabase((*API).startTask)},
		{post, "/v1/worker/:ticket/progress", Signed, withDatabase((*API).progressTask)},
		{post, "/v1/worker/:ticket/end", Signed, withDatabase((*API).endTask)},
		{post, "/v1/worker/:ticket/answer", Signed, withDatabase((*API).answerInstruction)},

		{get, "/v1/status", Viewer, (*API).status},
		{del, "/v1/lost-nodes/:id", Admin, withDatabase((*API).dismissNode)},
		{get, "/v1/rates", Viewer, withDatabase((*API).rates)},
		{get, "/metrics", Viewer, (*API).metrics},
		{get, "/openapi.yaml", Anyone, (*API).describe},
		{get, "/healthz", Public, (*API).healthz},
		{get, "/readyz", Public, (*API).readyz},
		{get, "/debug/pprof/*profile", Admin, (*API).profile},

		{get, "/", Public, (*API).consolePage},
		{get, "/assets/*file", Public, (*API).consoleAsset},
		{get, "/v1/whoami", Anyone, (*API).whoAmI},
		{post, "/v1/login", Public, (*API).logIn},
		{get, "/v1/sso", Public, (*API).offerSSO},
		{post, "/v1/sso/start", Public, (*API).startSSO},
		{get, "/v1/sso/callback", Public, (*API).finishSSO},
		{post, "/v1/logout", Anyone, (*API).logOut},
		{get, "/v1/tokens", Admin, withDatabase((*API).listTokens)},
		{post, "/v1/tokens", Admin, withDatabase((*API).createToken)},
		{del, "/v1/tokens/:id", Admin, withDatabase((*API).revokeToken)},
		{get, "/v1/audit", Viewer, withDatabase((*API).listAudit)},
	}
}
