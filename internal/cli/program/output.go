package program

import (
	"bytes"
	"encoding/json"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	// maxTextResult fits into a result even if JSON escapes every byte.
	maxTextResult = 8 << 10
	maxLastWords  = 1000
	maxLineBytes  = 4 << 10
)

// tail keeps the end of what is written to it.
type tail struct {
	limit int
	kept  []byte
	cut   bool
}

func (t *tail) Write(more []byte) (int, error) {
	if t.kept = append(t.kept, more...); len(t.kept) > t.limit {
		t.kept, t.cut = t.kept[len(t.kept)-t.limit:], true
	}
	return len(more), nil
}

// text returns up to limit of the last bytes, and marks a cut.
func (t *tail) text(limit int) string {
	whole := bytes.TrimSpace(t.kept)
	text := strings.ToValidUTF8(string(whole[max(0, len(whole)-limit):]), "\uFFFD")
	if t.cut || len(whole) > limit {
		return "…" + text
	}
	return text
}

// result is the output itself if that is JSON, and else its text. It is nil if there was none.
func (t *tail) result() json.RawMessage {
	t.kept = bytes.TrimSpace(bytes.TrimPrefix(t.kept, []byte("\uFEFF")))
	switch {
	case len(t.kept) == 0:
		return nil
	case !t.cut && json.Valid(t.kept) && utf8.Valid(t.kept):
		return t.kept
	}
	encoded, _ := model.EncodeJSON(t.text(maxTextResult)) // a string always encodes
	return encoded
}

var progressLine = regexp.MustCompile(`(?i)^\s*progress:?\s+(\d+(?:\.\d+)?)%?(?:\s+(.*?))?\s*$`)

// diagnostics takes a program's standard error apart.
type diagnostics struct {
	passOn io.Writer
	// progress holds the latest that has not been reported.
	progress chan model.TaskProgress
	others   tail
	line     []byte
}

func newDiagnostics(passOn io.Writer) *diagnostics {
	return &diagnostics{passOn: passOn, progress: make(chan model.TaskProgress, 1), others: tail{limit: maxLastWords}}
}

func (d *diagnostics) Write(more []byte) (int, error) {
	for _, b := range more {
		if d.line = append(d.line, b); b == '\n' || b == '\r' || len(d.line) == maxLineBytes {
			d.flush()
		}
	}
	return len(more), nil
}

// flush ends a line.
func (d *diagnostics) flush() {
	line := d.line
	d.line = d.line[:0]
	if match := progressLine.FindSubmatch(line); match != nil {
		percent, _ := strconv.ParseFloat(string(match[1]), 64) // the pattern lets only numbers through
		select {
		case <-d.progress:
		default:
		}
		d.progress <- model.TaskProgress{Percent: min(percent, 100), Note: string(match[2])}
		return
	}
	_, _ = io.MultiWriter(&d.others, d.passOn).Write(line) // a log that is closed must not fail the task
}

func (d *diagnostics) lastWords() string { return d.others.text(maxLastWords) }
