package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	// batchBytes keeps a batch well under the node's limit. A larger message goes alone.
	batchBytes = 1 << 20
	// maxShownRefusals bounds the refused lines that are listed for people.
	maxShownRefusals = 20
)

func (o *sendOptions) lineFormat(args []string) (lineFormat, error) {
	switch {
	case len(args) == 2:
		return nil, errors.New("--lines reads --file or standard input, and takes no body as an argument")
	case o.key != "":
		return nil, errors.New("--key would make every line a repeat of the first; use --key-field")
	case len(args) == 1:
		template, err := o.template(args[0])
		return bodyOf(template, o.keyField), err
	case cmp.Or(o.contentType, o.orderKey, o.delay, o.at, o.keyField) != "" || len(o.meta) > 0:
		return nil, errors.New("without a NAME each line is a whole message, so its type, keys, time and meta go in the line")
	}
	return wholeMessage, nil
}

func (o *sendOptions) sendLines(s *session) error {
	format, err := o.lineFormat(s.args)
	if err != nil {
		return err
	}
	input, name, err := s.open(cmp.Or(o.file, standardInput))
	if err != nil {
		return err
	}
	defer input.Close()
	total, err := checkLines(input, format)
	if err != nil {
		return fmt.Errorf("%s: %w. Nothing was sent", name, err)
	}
	b := &bulk{session: s, bar: newProgressBar(s.notes.to, total, isTerminal(s.notes.to) && !s.json)}
	idle := b.flush
	if total >= 0 {
		idle = func() error { return nil }
	}
	err = readLines(input, format, b.add, idle)
	if _, badLine := errors.AsType[lineError](err); err == nil || badLine {
		err = cmp.Or(b.flush(), err)
	}
	return b.finish(name, err)
}

// checkLines reads a file through, rewinds it, and counts its messages. For a stream it returns -1.
func checkLines(input io.Reader, format lineFormat) (int, error) {
	file, ok := input.(*os.File)
	if !ok {
		return -1, nil
	}
	start, err := file.Seek(0, io.SeekCurrent) // a shell may have read part of standard input
	if err != nil {
		return 0, err
	}
	total := 0
	count := func(int, []byte) error { total++; return nil }
	if err := readLines(file, format, count, func() error { return nil }); err != nil {
		return 0, err
	}
	_, err = file.Seek(start, io.SeekStart)
	return total, err
}

func newProgressBar(to io.Writer, total int, visible bool) *progressbar.ProgressBar {
	return progressbar.NewOptions(cmp.Or(total, -1),
		progressbar.OptionSetWriter(to), progressbar.OptionSetVisibility(visible), progressbar.OptionSetDescription("sending"),
		progressbar.OptionShowCount(), progressbar.OptionShowIts(), progressbar.OptionSetItsString("messages"),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionSetRenderBlankState(true))
}

// bulk sends lines in batches, one after another, so that they keep their order.
type bulk struct {
	*session
	bar *progressbar.ProgressBar
	// batch has the messages of lines, each after a comma.
	batch []byte
	lines []int

	accepted, spooled, refused int
}

// lineResult is what --json prints for each line.
type lineResult struct {
	Line int `json:"line"`
	model.SendResult
}

func (b *bulk) add(line int, message []byte) error {
	if len(b.lines) == model.MaxBatchMessages || len(b.batch)+len(message) > batchBytes {
		if err := b.flush(); err != nil {
			return err
		}
	}
	b.batch, b.lines = append(append(b.batch, ','), message...), append(b.lines, line)
	return nil
}

func (b *bulk) flush() error {
	lines := b.lines
	if len(lines) == 0 {
		return nil
	}
	body := fmt.Appendf(nil, `{"messages":[%s]}`, b.batch[1:])
	b.batch, b.lines = b.batch[:0], nil
	response, err := call[model.BatchResponse](b.session, request{method: http.MethodPost, path: "/v1/send", header: http.Header{"Content-Type": {jsonType}}, body: body})
	if err == nil && len(response.Results) != len(lines) {
		err = fmt.Errorf("the answer has %d results for %d messages", len(response.Results), len(lines))
	}
	if err != nil {
		return fmt.Errorf("lines %d to %d are not confirmed, and later ones were not sent: %w", lines[0], lines[len(lines)-1], err)
	}
	for i, result := range response.Results {
		if failure := b.note(lineResult{lines[i], result}); failure != nil {
			return failure
		}
		// To go on past a message that could not be kept would break the order.
		if result.Code == model.CodeUnavailable && err == nil {
			err = fmt.Errorf("the node could not keep line %d, so the lines after %d were not sent", lines[i], lines[len(lines)-1])
		}
	}
	_ = b.bar.Add(len(lines)) // the bar is only an ornament
	return err
}

func (b *bulk) note(result lineResult) error {
	if result.Status == model.SendSpooled {
		b.spooled++
	}
	if result.Code == "" {
		b.accepted++
	} else {
		b.refused++
	}
	if b.json {
		return printJSON(b.out, result, "")
	}
	if result.Code != "" && b.refused <= maxShownRefusals {
		_ = b.bar.Clear()
		b.notes.line(fmt.Sprintf("line %d: %s", result.Line, explained(result.Detail, result.Code)))
	}
	return nil
}

func (b *bulk) finish(name string, err error) error {
	_ = b.bar.Clear()
	if !b.json {
		summary := "Sent " + counted(b.accepted, "message", "messages")
		if b.spooled > 0 {
			summary += ", " + number(b.spooled) + " of them to the node's spool"
		}
		b.out.line(summary + ".")
	}
	if _, badLine := errors.AsType[lineError](err); badLine {
		return fmt.Errorf("%s: %w. Sending stopped before that line", name, err)
	}
	if err == nil && b.accepted+b.refused == 0 {
		err = errors.New("it is empty")
	}
	if err == nil && b.refused > 0 {
		err = errors.New("the node refused " + counted(b.refused, "line", "lines"))
		if b.refused > maxShownRefusals && !b.json {
			err = fmt.Errorf("%w, of which the first %d are shown", err, maxShownRefusals)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
