package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/jmsg-relay/jmsg/model"
)

func taskCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:     "task",
		Short:   "Submit, follow and instruct tasks",
		Example: "  jmsg task submit transcode '{\"file\": \"a.mov\"}' --id 42\n  jmsg task show 42\n  jmsg task cancel 42",
	}, submitTaskCommand(), listTasksCommand(), showTaskCommand(), retryTaskCommand(),
		instructCommand(model.InstructionPause, "Pause a task"), instructCommand(model.InstructionResume, "Resume a paused task"),
		instructCommand(model.InstructionCancel, "Cancel a task"), instructCommand("", "Send an instruction of the worker's own"))
}

var completeTasks = firstArg(fromNode("/v1/tasks", func(page model.Page[model.Task]) (choices []cobra.Completion) {
	for _, task := range page.Items {
		choices = choice(choices, task.MissionID, task.Mission+" "+string(task.State))
	}
	return choices
}))

// jsonArg returns the first of args, if there is one.
func jsonArg(args []string) (json.RawMessage, error) {
	var value json.RawMessage
	if len(args) == 0 {
		return nil, nil
	}
	if err := json.Unmarshal([]byte(args[0]), &value); err != nil {
		return nil, fmt.Errorf("PARAM is not JSON: %w", err)
	}
	return value, nil
}

func submitTaskCommand() *cobra.Command {
	var (
		task       model.TaskSubmission
		retryDelay string
	)
	command := &cobra.Command{
		Use:               "submit MISSION [PARAM]",
		Short:             "Queue a task, with any JSON as its stateParam",
		Example:           `  jmsg task submit transcode '{"file": "a.mov"}' --id 42`,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: run(func(s *session) (err error) {
			task.Mission = s.args[0]
			if task.StateParam, err = jsonArg(s.args[1:]); err != nil {
				return err
			}
			if retryDelay != "" {
				delay, err := parseDuration(retryDelay)
				if err != nil || delay%time.Second != 0 {
					return errors.New("--retry-delay must be whole seconds, such as 30s, 5m or 1d")
				}
				task.RetryDelay = new(int(delay / time.Second))
			}
			receipt, err := submit[model.TaskReceipt](s, post("/v1/tasks"), task)
			if err != nil {
				return err
			}
			return answer(s, receipt, func() { s.out.line(receipt.MissionID + " " + string(receipt.State)) })
		}),
	}
	textFlag(command, &task.MissionID, "id", "the missionID; the same ID again is the same task", cobra.NoFileCompletions)
	textFlag(command, &task.StateCallBack.StartMissionURL, "on-start", "a `URL` to call when the task starts", cobra.NoFileCompletions)
	textFlag(command, &task.StateCallBack.EndMissionURL, "on-end", "a `URL` to call when it ends", cobra.NoFileCompletions)
	command.Flags().IntVar(&task.MaxAttempts, "max-attempts", model.DefaultMaxTaskAttempts, "how many workers may be lost with the task")
	command.Flags().IntVar(&task.Retries, "retries", 0, "how often to queue the task again after it fails")
	textFlag(command, &retryDelay, "retry-delay", "the `time` before each of those retries, such as 5m (default 10s)", cobra.NoFileCompletions)
	return command
}

func retryTaskCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "retry ID",
		Short:             "Queue a failed or cancelled task again, or end the wait for its retry",
		Example:           "  jmsg task retry 42",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeTasks,
		RunE: run(func(s *session) error {
			receipt, err := call[model.TaskReceipt](s, post("/v1/tasks/"+url.PathEscape(s.args[0])+"/retry"))
			if err != nil {
				return err
			}
			return answer(s, receipt, func() { s.out.line(receipt.MissionID + " " + string(receipt.State)) })
		}),
	}
}

func listTasksCommand() *cobra.Command {
	var (
		mission, state string
		limit          = itemLimit(model.DefaultPageSize)
	)
	command := &cobra.Command{
		Use:               "list",
		Short:             "List tasks, newest first",
		Example:           "  jmsg task list --mission transcode --state running",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: run(func(s *session) error {
			page, err := list[model.Task](s, "/v1/tasks", url.Values{"mission": {mission}, "state": {state}}, int(limit))
			if err != nil {
				return err
			}
			return answerList(s, page, "No task matches.", "ID\tMISSION\tSTATE\tATTEMPT\tSUBMITTED\tPROGRESS", func(t model.Task) []string {
				return []string{t.MissionID, t.Mission, string(t.State), number(t.Attempt), moment(t.SubmittedAt), latestOf(t)}
			})
		}),
	}
	textFlag(command, &mission, "mission", "only tasks of this mission", cobra.NoFileCompletions)
	textFlag(command, &state, "state", "only tasks in this state", oneOf("queued", "running", "paused", "succeeded", "failed", "cancelled"))
	command.Flags().VarP(&limit, "limit", "n", "how many to list")
	return command
}

// latestOf is what a list says of a task besides its state.
func latestOf(t model.Task) string {
	if !t.RetryAt.IsZero() {
		return explained("retry from "+moment(t.RetryAt), shortened(t.Error))
	}
	return cmp.Or(shortened(t.Error), progressOf(t))
}

func progressOf(t model.Task) string {
	switch {
	case t.Progress == nil:
		return ""
	case t.State == model.TaskSucceeded: // its last report is out of date
		return "100%"
	}
	return explained(fmt.Sprintf("%.0f%%", t.Progress.Percent), shortened(t.Progress.Note))
}

func showTaskCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "show ID",
		Short:             "Show a task, with its progress, result and instructions",
		Example:           "  jmsg task show 42",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeTasks,
		RunE: run(func(s *session) error {
			task, err := get[model.Task](s, "/v1/tasks/"+url.PathEscape(s.args[0]))
			if err != nil {
				return err
			}
			return answer(s, task, func() { printTask(s.out, task) })
		}),
	}
}

func printTask(out printer, t model.Task) {
	out.fields("ID", t.MissionID, "Mission", t.Mission, "State", string(t.State), "Attempt", numberIfAny(t.Attempt), "Worker", t.Worker,
		"Progress", progressOf(t), "Submitted", moment(t.SubmittedAt), "Started", moment(t.StartedAt), "Finished", moment(t.FinishedAt),
		"Failures", numberIfAny(t.Failures), "Retries", numberIfAny(t.Retries), "Retry at", moment(t.RetryAt),
		"Param", unlessNull(t.StateParam), "Result", unlessNull(t.Result), "Error", t.Error)
	out.section("AT\tINSTRUCTION\tSENT\tPARAM", rowsOf(t.Instructions, func(i model.TaskInstruction) []string {
		return []string{moment(i.At), i.Instruction, fmt.Sprint(i.Sent), shortened(unlessNull(i.Param))}
	}))
}

func unlessNull(value json.RawMessage) string {
	if string(value) == "null" {
		return ""
	}
	return string(value)
}

// instructCommand sends the instruction that it is named for, or if that is empty, the one among its arguments.
func instructCommand(word, short string) *cobra.Command {
	var (
		all         bool
		instruction model.InstructionRequest
	)
	command := &cobra.Command{
		Use: word + " {ID | --all}", Short: short, ValidArgsFunction: completeTasks,
		Example: fmt.Sprintf("  jmsg task %[1]s 42\n  jmsg task %[1]s --all", word),
	}
	if word == "" {
		command.Use, command.Example = "instruct {ID | --all} INSTRUCTION [PARAM]", `  jmsg task instruct 42 set-quality '{"crf": 20}'`
	}
	command.RunE = run(func(s *session) (err error) {
		args, path := s.args, "/v1/instructions"
		if !all && len(args) > 0 {
			args, path = args[1:], "/v1/tasks/"+url.PathEscape(args[0])+"/instructions"
		}
		if word != "" {
			args = slices.Insert(args, 0, word)
		}
		if !all && len(s.args) == 0 || len(args) == 0 || len(args) > 2 || word != "" && len(args) > 1 {
			return wrongArgs(command)
		}
		instruction.Instruction = args[0]
		if instruction.Param, err = jsonArg(args[1:]); err != nil {
			return err
		}
		return instruct(s, path, instruction)
	})
	command.Flags().BoolVar(&all, "all", false, "send it to all workers; cancel, pause and resume also reach every queued task")
	textFlag(command, &instruction.CallBackURL, "callback", "a `URL` that the worker's answer is passed on to", cobra.NoFileCompletions)
	return command
}

func instruct(s *session, path string, instruction model.InstructionRequest) error {
	r := post(path)
	r.timeout = bulkTimeout
	receipt, err := submit[model.InstructionReceipt](s, r, instruction)
	if err != nil {
		return err
	}
	return answer(s, receipt, func() {
		switch sent := "Sent " + instruction.Instruction; {
		case receipt.MissionID != "":
			s.out.line(instructionNotice(instruction.Instruction, receipt))
		case instruction.IsControl():
			s.out.line(sent + " to all workers, and " + counted(receipt.Tasks, "task", "tasks") + ".")
		default:
			s.out.line(sent + " to all workers.")
		}
	})
}

func instructionNotice(instruction string, receipt model.InstructionReceipt) string {
	format := "Sent %s to task %s, which is %s."
	switch receipt.Outcome {
	case model.InstructionHeld:
		format = "Holding %s until task %s starts. It is %s."
	case model.InstructionWaiting:
		format = "Saved %s for task %s, which is %s. Its worker gets it with its next report."
	case model.InstructionPending:
		format = "Saved %s for task %s, which is %s. It has not reached the worker yet: that or the broker is away."
	case model.InstructionIgnored:
		format = "Nothing to %s: task %s had already ended as %s."
	}
	return fmt.Sprintf(format, instruction, receipt.MissionID, receipt.State)
}
