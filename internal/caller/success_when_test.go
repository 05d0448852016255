package caller

import (
	"compress/gzip"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestSuccessWhenJudgesA200(t *testing.T) {
	for body, want := range map[string]model.Reason{`{"code":0}`: "", `{"code":7}`: model.ReasonRejected, `oops`: model.ReasonRejected} {
		consumer := testrig.NewConsumer(t).Answer(testrig.Status(200, body))
		call := callTo(t, model.ConsumerRow{URL: consumer.URL, SuccessWhen: `status == 200 && body.code == 0`})
		assert.Equal(t, want, testCaller(t, nil).Post(t.Context(), call).Failure, body)
	}
}

func TestSuccessWhenTakesAnotherStatusOnlyIfItSinglesItOut(t *testing.T) {
	const page, ok = "<html>Moved</html>", `{"ok": true}`
	consumer := testrig.NewConsumer(t)
	for _, c := range []struct {
		expression string
		status     int
		body       string
		want       model.Reason
	}{
		{`status == 302`, 302, page, ""},
		{`status == 302`, 301, page, model.ReasonBadStatus},
		{`status == 302`, 200, ok, model.ReasonRejected},
		{`status < 400`, 303, "", ""},
		{`status == 302 || body.ok`, 302, page, ""},
		{`status == 302 || body.ok`, 500, ok, model.ReasonBadStatus},
		{`status in [200, 409]`, 409, page, ""},
		{`status in [200, 503]`, 503, page, ""},
		{`status == 200 || status == 409 && body.ok`, 409, ok, ""},
		{`status == 200 || status == 409 && body.ok`, 409, page, model.ReasonBadStatus},
		{`body.ok`, 302, ok, model.ReasonBadStatus},
		{`body.ok`, 302, page, model.ReasonBadStatus},
		{`body.ok`, 500, ok, model.ReasonBadStatus},
		{`body?.error == nil`, 302, page, model.ReasonBadStatus},
		{`status == 200 || body.ok`, 302, ok, model.ReasonBadStatus},
		{`status != 204`, 302, page, model.ReasonBadStatus},
		{`status != 499`, 500, page, model.ReasonBadStatus},
		{`status < 500`, 404, page, model.ReasonBadStatus},
	} {
		consumer.Answer(testrig.Status(c.status, c.body))
		got := post(t, model.ConsumerRow{URL: consumer.URL, SuccessWhen: c.expression})
		assert.Equal(t, c.want, got.Failure, "%+v", c)
		assert.False(t, got.Down(), "%+v", c)
	}
}

func TestSuccessWhenSeesAnUnpackedBodyWithinTheLimit(t *testing.T) {
	const tooLong = "SuccessWhen failed: the answer's body is longer than 64 KiB"
	for padding, want := range map[int]string{0: "", maxAnswerBytes - 12: "", maxAnswerBytes - 11: tooLong} {
		body := `{"ok": true}` + strings.Repeat(" ", padding)
		server := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/plain" {
				_, _ = io.WriteString(w, body)
				return
			}
			w.Header().Set("Content-Encoding", "GZIP")
			packer := gzip.NewWriter(w)
			defer packer.Close()
			_, _ = io.WriteString(packer, body)
		})
		for _, path := range []string{"/plain", "/packed"} {
			assert.Equal(t, want, post(t, model.ConsumerRow{URL: server.URL + path, SuccessWhen: "body.ok"}).Detail, "%s %d", path, padding)
			assert.Empty(t, post(t, model.ConsumerRow{URL: server.URL + path, SuccessWhen: "status == 200"}).Detail, "%s %d", path, padding)
		}
	}
}

func TestSuccessWhenFailsOnABodyThatNeverEndsOnlyIfItNeedsIt(t *testing.T) {
	t.Parallel()
	server := serve(t, stall(200, `{"ok": true}`))
	for expression, want := range map[string]model.Reason{"body.ok": model.ReasonTimeout, "status == 200": ""} {
		call := callTo(t, model.ConsumerRow{URL: server.URL, SuccessWhen: expression})
		call.Deadline = time.Now().Add(time.Second)
		assert.Equal(t, want, testCaller(t, nil).Post(t.Context(), call).Failure, expression)
	}
}
