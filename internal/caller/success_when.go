package caller

import (
	"slices"

	"github.com/jmsg-relay/jmsg/model"
)

// unassignedErrors are statuses that mean nothing, so an expression that holds for one holds for errors at large.
var unassignedErrors = []int{489, 589}

// judgeBody judges a 2xx whose whole body came.
func judgeBody(status int, body []byte, successWhen model.SuccessWhen) Answer {
	switch holds, err := successWhen(status, body); {
	case err != nil:
		return failed(model.ReasonRejected, "SuccessWhen failed: "+err.Error())
	case !holds:
		return failed(model.ReasonRejected, "SuccessWhen is false")
	}
	return Answer{}
}

// holdsWithoutBody reports whether the expression holds, and has no need of a body to say so.
func holdsWithoutBody(status int, successWhen model.SuccessWhen) bool {
	holds, err := successWhen(status, []byte("not JSON"))
	return holds && err == nil
}

// singlesOut reports whether the expression holds for a status outside 2xx because of that status.
// `status == 302` and `status < 400` do. `body.ok` and `status != 204` were written for a 2xx, and do not.
func singlesOut(status int, body []byte, successWhen model.SuccessWhen) bool {
	if _, err := successWhen(status, body); err != nil {
		// A redirect's body is seldom JSON, and `status == 302 || body.ok` must hold all the same.
		body = []byte("null")
	}
	holds := func(status int) bool {
		holds, err := successWhen(status, body)
		return holds && err == nil
	}
	return holds(status) && !slices.ContainsFunc(unassignedErrors, holds)
}
