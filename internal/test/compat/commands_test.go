package compat

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	commandLine = regexp.MustCompile(`(?m)^  ([a-z][\w-]*) `)
	flagLine    = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)( \S)?`)
	variable    = regexp.MustCompile(`\$(JMSG_\w+)`)
)

func listCommands(t *testing.T, v version) []string {
	return walkHelp([]string{"jmsg"}, v.help(t))
}

// help returns a function that gives the help of a command such as "jmsg", "task", "show".
func (v version) help(t *testing.T) func([]string) string {
	return func(command []string) string {
		return outputOf(t, v.command(t, slices.Concat(command[1:], []string{"--help"})...))
	}
}

// walkHelp lists a command with its flags and variables, and so each command below it.
func walkHelp(command []string, help func([]string) string) []string {
	name := strings.Join(command, " ")
	lines := []string{name}
	_, usage, _ := strings.Cut(help(command), "\nUsage:\n")
	for _, section := range strings.Split(usage, "\n\n")[1:] {
		heading, entries, _ := strings.Cut(section, "\n")
		switch heading {
		case "Examples:", "Aliases:":
		case "Flags:", "Global Flags:":
			for _, flag := range flagsIn(entries) {
				lines = append(lines, name+" "+flag)
			}
			for _, match := range variable.FindAllStringSubmatch(entries, -1) {
				lines = append(lines, name+" reads "+match[1])
			}
		default:
			for _, match := range commandLine.FindAllStringSubmatch(entries, -1) {
				if match[1] != "jmsg" { // an example after a blank line
					lines = append(lines, walkHelp(slices.Concat(command, match[1:]), help)...)
				}
			}
		}
	}
	return lines
}

func flagsIn(help string) (flags []string) {
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		short, long, value := match[1], match[2], ""
		if match[3] != "" {
			value = " VALUE"
		}
		flags = append(flags, long+value)
		if short != "" {
			flags = append(flags, short+value)
		}
	}
	return flags
}

// listSettings names those flags of serve that the settings file may hold too.
func listSettings(t *testing.T, v version) (settings []string) {
	file := filepath.Join(t.TempDir(), "jmsg.yaml")
	for _, match := range flagLine.FindAllStringSubmatch(v.help(t)([]string{"jmsg", "serve"}), -1) {
		name := strings.TrimPrefix(match[2], "--")
		writeFile(t, file, []byte(name+":\n"))
		if v.command(t, "migrate", "--print", "--config", file).Run() == nil {
			settings = append(settings, name)
		}
	}
	return settings
}

func TestTheGateNoticesAFlagOrCommandThatIsGone(t *testing.T) {
	t.Parallel()
	help, removed := today(t).help(t), regexp.MustCompile(`(?m)^ +(--role|revoke) .*\n`)
	gone := goneFrom(t, "commands", walkHelp([]string{"jmsg", "token"}, func(command []string) string {
		return removed.ReplaceAllString(help(command), "")
	}))
	require.Subset(t, gone, []string{"jmsg token create --role VALUE", "jmsg token revoke"})
	require.NotContains(t, gone, "jmsg token create --messages VALUE")
}
