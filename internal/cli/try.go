package cli

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/jmsg-relay/jmsg/model"
)

// triedConsumer has the fields of a consumer that try can change.
type triedConsumer struct {
	ID          int64  `json:"id,omitempty"`
	MessageName string `json:"messageName,omitempty"`
	Filter      string `json:"filter,omitempty"`
	Transform   string `json:"transform,omitempty"`
}

// tryOptions are the flags of try.
type tryOptions struct {
	consumer            triedConsumer
	consumerID, message string
	given               sendOptions
}

func tryCommand() *cobra.Command {
	var o tryOptions
	command := &cobra.Command{
		Use:   "try [NAME [BODY]]",
		Short: "Show what a consumer would get of a message, and send nothing",
		Long: `Show what a consumer would get of a message: whether its filter passes, and the request's body. Nothing is saved or sent.

The consumer is a row, given with --consumer, or else a new one for NAME. --filter and --transform replace the row's.
The message is BODY or --file under the name NAME, the one given with --message, or else the consumer's latest.`,
		Example: `  jmsg try order.created '{"order": 42}' --transform '{text: "Order " + string(body.order)}'
  jmsg try --consumer 1 --filter 'body.total > 100'`,
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: firstArg(completeNames),
		RunE:              run(o.run),
	}
	textFlag(command, &o.consumerID, "consumer", "the `ID` of the row to try", cobra.NoFileCompletions)
	textFlag(command, &o.consumer.Filter, "filter", "try this `expression` as the Filter", cobra.NoFileCompletions)
	textFlag(command, &o.consumer.Transform, "transform", "try this `expression` as the Transform", cobra.NoFileCompletions)
	textFlag(command, &o.message, "message", "the `ID` of a message in the history", cobra.NoFileCompletions)
	command.Flags().VarP((*givenText)(&o.given.file), "file", "f", "read the body from this `file`; - is standard input")
	command.Flags().StringArrayVar(&o.given.meta, "meta", nil, "a `name=value` of the given message; may be repeated")
	return command
}

func (o *tryOptions) run(s *session) error {
	asked, err := o.request(s)
	if err != nil {
		return err
	}
	trial, err := submit[model.Trial](s, request{method: http.MethodPost, path: "/v1/config/try"}, asked)
	if err == nil {
		err = answer(s, trial, func() { printTrial(s, trial) })
	}
	if err == nil && trial.Error != "" {
		err = fmt.Errorf("the delivery would be dead as %s: %s", trial.Reason, trial.Error)
	}
	return err
}

func (o *tryOptions) request(s *session) (asked model.TrialRequest, err error) {
	switch {
	case o.consumerID != "":
		if o.consumer.ID, err = strconv.ParseInt(o.consumerID, 10, 64); err != nil {
			return asked, errors.New("--consumer must be a row's ID; `jmsg status` lists them")
		}
	case len(s.args) == 0:
		return asked, errors.New("give a message's name, or a row with --consumer")
	default:
		o.consumer.MessageName = s.args[0]
	}
	asked.Consumer, _ = model.EncodeJSON(o.consumer) // text and a number always encode
	if o.message != "" {
		if asked.MessageID, err = model.ParseID(o.message); err != nil {
			return asked, err
		}
	}
	switch hasBody := len(s.args) == 2 || o.given.file != ""; {
	case hasBody && len(s.args) == 0:
		err = errors.New("give the name of the message in --file")
	case hasBody:
		asked.Message, err = o.givenMessage(s)
	case o.given.meta != nil || o.consumerID != "" && len(s.args) > 0:
		err = errors.New("give the message's body too, as an argument or with --file")
	}
	return asked, err
}

func (o *tryOptions) givenMessage(s *session) (*model.BatchMessage, error) {
	m, err := o.given.template(s.args[0])
	if err == nil {
		m.Body, err = o.given.body(s)
	}
	if json.Valid(m.Body) {
		m.ContentType = jsonType
	}
	return &model.BatchMessage{Name: m.Name, Meta: m.Meta, ContentType: m.ContentType, BodyBase64: base64.StdEncoding.EncodeToString(m.Body)}, err
}

// printTrial keeps standard output for the body.
func printTrial(s *session, trial model.Trial) {
	subject := "The given " + trial.Name
	if !trial.MessageID.IsZero() {
		subject = trial.Name + " " + trial.MessageID.String()
	}
	switch {
	case trial.Reason == model.ReasonFiltered:
		s.notes.line(subject + " would be left out by the filter.")
	case trial.Reason != "":
		s.notes.line(subject + " would not be sent.")
	case trial.BodyBase64 != nil:
		s.notes.line(fmt.Sprintf("%s would be sent as %d bytes that are not text; --json has them.", subject, len(trial.BodyBase64)))
	default:
		s.notes.line(subject + " would be sent with this body:")
		s.out.line(trial.Body)
	}
}
