package model_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

func FuzzGrantMatchesAsARegularExpressionWould(f *testing.F) {
	for _, seed := range [][2]string{{"order.*", "Order.Paid"}, {"order.*", "orderly"}, {"a*a", "a"}, {"*a*b*", "ba"}, {"a", "ab"}, {"*", "a/b"}, {"a*bc", "abcbc"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, pattern, name string) {
		if model.CheckName(pattern) != nil || model.CheckName(name) != nil {
			return
		}
		expression := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(model.NameKey(pattern)), `\*`, ".*") + "$")
		require.Equal(t, expression.MatchString(model.NameKey(name)), model.Grant{Messages: []string{pattern}}.Allows(name))
	})
}
