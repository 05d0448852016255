package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jmsg-relay/jmsg/model"
)

func applyCommand() *cobra.Command {
	var (
		paths  []string
		wanted model.ApplyRequest
	)
	command := &cobra.Command{
		Use:   "apply -f FILE",
		Short: "Make the configuration match YAML files",
		Long: `Make the configuration match YAML files, such as export writes, and show what changed. All of it is
applied or none. A field that is left out goes back to its default, but a stored secret stays. The least file:

  messages:
    - messageName: order.created
  consumers:
    - messageName: order.created
      url: http://billing.internal/orders`,
		Example:           "  jmsg apply -f jmsg.yaml --dry-run\n  jmsg apply -f shop.yaml -f billing.yaml\n  jmsg apply -f config/ --prune\n  jmsg apply -f shop.yaml --team shop --prune --keep-pauses",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              run(func(s *session) error { return apply(s, paths, wanted) }),
	}
	command.Flags().StringArrayVarP(&paths, "file", "f", nil, "a YAML `file`, a folder of them, or - for standard input; may be repeated")
	command.Flags().BoolVar(&wanted.DryRun, "dry-run", false, "show the changes, and make none")
	command.Flags().BoolVar(&wanted.Prune, "prune", false, "also delete the rows that none of the files has")
	command.Flags().Var((*givenText)(&wanted.Team), "team", "touch only this `team`'s rows; an editor's token implies its own")
	command.Flags().BoolVar(&wanted.KeepPauses, "keep-pauses", false, "leave paused what is paused, whatever the files say")
	_ = command.MarkFlagRequired("file") // the flag is there
	return command
}

func apply(s *session, paths []string, wanted model.ApplyRequest) error {
	files, err := readConfigFiles(s, paths)
	if err != nil {
		return err
	}
	wanted.Configuration = files.joined()
	if err := listSchedulesIfNeeded(s, &wanted); err != nil {
		return err
	}
	body, err := model.EncodeJSON(wanted)
	if err != nil {
		return err
	}
	result, err := submit[model.ApplyResult](s, post("/v1/config/apply"), withoutNulls(body))
	if refusal, ok := errors.AsType[*model.Error](err); ok {
		if explanation, found := files.explain(refusal); found {
			return errors.New(explanation + ". Nothing was changed")
		}
	}
	if err != nil {
		return err
	}
	for _, warning := range result.Warnings {
		explanation, found := files.explain(&model.Error{Field: warning.Field, Detail: warning.Detail})
		if !found {
			explanation = warning.Detail
		}
		s.notes.line("Warning: " + explanation + ".")
	}
	return answer(s, result, func() { printChanges(s.out, result) })
}

// nullField cannot match inside a string of compact JSON, where quotes are escaped.
var nullField = regexp.MustCompile(`,"\w+":null`)

// withoutNulls leaves out the fields that are not set, since an older node refuses those that it does not know.
// Only null headers mean something else than none given.
func withoutNulls(request []byte) json.RawMessage {
	return nullField.ReplaceAllFunc(request, func(field []byte) []byte {
		if string(field) == `,"headers":null` {
			return field
		}
		return nil
	})
}

var changeSigns = map[string]string{model.ActionCreate: "+", model.ActionUpdate: "~", model.ActionDelete: "-"}

func printChanges(out printer, result model.ApplyResult) {
	counts := map[string]int{}
	for _, change := range result.Changes {
		counts[change.Action]++
		out.line(strings.TrimSpace(strings.Join([]string{changeSigns[change.Action], change.Kind, change.Name, withLabel(change.URL, change.Label)}, " ")))
		for _, f := range change.Fields {
			inHeading := f.Field == change.Kind+"Name" || change.Kind == "consumer" && (f.Field == "messageName" || f.Field == "url" || f.Field == "label")
			if change.Action == model.ActionUpdate {
				out.line(fmt.Sprintf("    %s: %s -> %s", f.Field, f.From, f.To))
			} else if change.Action == model.ActionCreate && !inHeading {
				out.line(fmt.Sprintf("    %s: %s", f.Field, f.To))
			}
		}
	}
	summary := "Created %d, changed %d, deleted %d."
	if result.DryRun {
		summary = "Would create %d, change %d, delete %d."
	}
	if len(result.Changes) == 0 {
		out.line("Nothing to change.")
		return
	}
	out.line(fmt.Sprintf(summary, counts[model.ActionCreate], counts[model.ActionUpdate], counts[model.ActionDelete]))
}
