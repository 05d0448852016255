package conf

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheUnitHasAFolderForTheSendLogAndTakesCredentials(t *testing.T) {
	content, err := os.ReadFile("jmsg.service")
	require.NoError(t, err)
	find := func(pattern string) []string {
		match := regexp.MustCompile("(?m)" + pattern).FindStringSubmatch(string(content))
		require.NotNil(t, match, pattern)
		return match
	}
	find(`^EnvironmentFile=-/`)
	// The setting and the variable that its comments advise must be ones that a node reads.
	variable := find(`Environment=(JMSG_\w+)=(\S+)`)
	settings, err := load(t, find(`"(send-log-dir: \S+)"`)[1]+"\ntls-cert: cert.pem", map[string]string{variable[1]: variable[2]})
	require.NoError(t, err)
	assert.Equal(t, "/var/log/"+find(`^LogsDirectory=(\S+)`)[1], settings.SendLogDir)
	assert.Equal(t, "/run/credentials/%n/"+find(`^#\s+LoadCredential=([^:]+):`)[1], settings.TLSKey)
}
