package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/model"
)

func TestStatusSaysThatTheDatabaseIsReadOnly(t *testing.T) {
	term := terminal{Node: nodetest.Launch(t, nodetest.ReadOnly(t, nodetest.Embedded(t))), t: t}
	term.AwaitStatus("the read-only file", func(s model.Status) bool { return s.Database.ReadOnly })
	assert.Regexp(t, `Database:? +sqlite, read-only since `, term.ok("status"))
}
