package shell

import (
	"slices"
	"strings"
)

// WithArguments writes some arguments into a command in place of "$@" and "$1". It leaves the command as it is
// unless they are all plain words, which no reader of the command could take for anything else.
func WithArguments(command string, arguments []string) string {
	isSpecial := func(argument string) bool { return Quote(argument) != argument || strings.HasPrefix(argument, "-") }
	if len(arguments) == 0 || slices.ContainsFunc(arguments, isSpecial) {
		return command
	}
	return strings.NewReplacer(`"$@"`, strings.Join(arguments, " "), `"$1"`, arguments[0]).Replace(command)
}
