package program

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/model"
)

func TestTheOutputIsTheResultAsJSONOrAsText(t *testing.T) {
	for output, want := range map[string]string{
		" \n": "",
		"\uFEFF{\"a\": 12345678901234567890}\r\n": `{"a": 12345678901234567890}`,
		"out.mp4\n":                  `"out.mp4"`,
		"\"\xff\"":                   "\"\\\"\uFFFD\\\"\"",
		strings.Repeat("1", 100_000): `"…` + strings.Repeat("1", maxTextResult) + `"`,
	} {
		kept := &tail{limit: model.MaxTaskJSONBytes}
		_, _ = io.WriteString(kept, output)
		assert.Equal(t, want, string(kept.result()), "%.40q", output)
	}
}

func TestLinesOfProgressAreTakenOutOfTheDiagnostics(t *testing.T) {
	var passed strings.Builder
	d := newDiagnostics(&passed)
	for _, piece := range []string{"progress 1\nprogress is slow\nProgr", "ess: 42.5% frame 7 \r", "no disk"} {
		_, _ = io.WriteString(d, piece)
	}
	d.flush()
	assert.Equal(t, model.TaskProgress{Percent: 42.5, Note: "frame 7"}, <-d.progress)
	assert.Equal(t, "progress is slow\nno disk", passed.String())
	assert.Equal(t, passed.String(), d.lastWords())
}
