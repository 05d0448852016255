package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/jmsg-relay/jmsg/model"
)

// RefuseRepeats fails if args, the whole command line, gives two values to a flag that takes one.
// The flag library would keep only the last. The error shows neither, as a value may be a secret.
func RefuseRepeats(command *cobra.Command, args []string) error {
	if command.DisableFlagParsing {
		return nil
	}
	flags, given := pflag.NewFlagSet("", pflag.ContinueOnError), map[string]string{}
	flags.AddFlagSet(command.Flags())
	return flags.ParseAll(args, func(flag *pflag.Flag, value string) error {
		if first, repeated := given[flag.Name]; repeated && first != model.Trim(value) && !takesMany(flag) {
			return fmt.Errorf("--%s is given more than once, with different values, and takes only one; see %s --help", flag.Name, command.CommandPath())
		}
		given[flag.Name] = model.Trim(value)
		return nil
	})
}

// takesMany goes by the name of the flag's type, as cobra's completion does.
func takesMany(flag *pflag.Flag) bool {
	return strings.HasSuffix(flag.Value.Type(), "Slice") || strings.HasSuffix(flag.Value.Type(), "Array")
}
