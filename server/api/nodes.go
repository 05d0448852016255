package api

import (
	"fmt"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

func (a *API) dismissNode(r *request) error {
	id, err := model.ParseID(r.param("id"))
	if err != nil {
		return model.Invalidf("id", "must be the ID of a lost node, as /v1/status lists it")
	}
	lost, err := a.Store.Nodes.Dismiss(r.ctx(), id)
	if err != nil {
		return err
	}
	r.audit("dismiss", "node "+lost.Name,
		fmt.Sprintf("last seen %s; messages in its spool: %d", lost.SeenAt.UTC().Format(time.RFC3339), lost.Sender.SpoolMessages))
	return r.replyNothing()
}
