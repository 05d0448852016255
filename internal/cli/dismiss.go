package cli

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jmsg-relay/jmsg/model"
)

func dismissCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "dismiss NODE",
		Short: "Take a lost node out of the status",
		Long: `Take a lost node out of the status. What is in its spool stays on its disk.
A NODE is an ID, or a name, which stands for every lost node that has it.`,
		Example:           "  jmsg dismiss node-2",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              run(dismiss),
	}
}

func dismiss(s *session) error {
	status, err := get[model.Status](s, "/v1/status")
	if err != nil {
		return err
	}
	if status.LostNodes == nil {
		return model.Errorf(model.CodeUnavailable, "the node cannot tell now which nodes are lost; `jmsg status` shows how its database is doing")
	}
	asked := model.Trim(s.args[0])
	lost := slices.DeleteFunc(status.LostNodes, func(n model.LostNode) bool {
		return !strings.EqualFold(n.Name, asked) && !strings.EqualFold(n.ID.String(), asked)
	})
	if len(lost) == 0 {
		return model.Errorf(model.CodeNotFound, "no lost node has the name or ID %q; `jmsg status` lists them", asked)
	}
	for _, n := range lost {
		if _, err := s.node.do(s.ctx, request{method: http.MethodDelete, path: "/v1/lost-nodes/" + n.ID.String()}); err != nil {
			return err
		}
		if !s.json {
			s.out.line(fmt.Sprintf("Dismissed %s, last seen %s. Messages in its spool: %s.", n.Name, moment(n.SeenAt), number(n.Sender.SpoolMessages)))
		}
	}
	return answer(s, model.Page[model.LostNode]{Items: lost}, func() {})
}
