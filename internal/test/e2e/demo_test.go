package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

func TestDemoShowsADeliveryARetryAndATask(t *testing.T) {
	t.Parallel()
	printed, err := testrig.Jmsg(t, "demo", "--exit", "--listen", testrig.FreeAddr()).CombinedOutput()
	require.NoError(t, err, "%s", printed)
	require.Regexp(t, `billing +attempt 1 +200`, string(printed))
	require.Regexp(t, `(?s)shipping +attempt 1 +500.*shipping +attempt 2 +200`, string(printed))
	require.Regexp(t, `(?s)invoice +started.*invoice +succeeded +"invoice.pdf"`, string(printed))
	require.Contains(t, string(printed), "curl ")
}
