package cli

import (
	"context"
	"fmt"
	"strings"
)

// Command is one of a program's.
type Command struct {
	Name, Summary string
	Run           Func
}

// Dispatch runs the command that some arguments name.
func Dispatch(ctx context.Context, std IO, program string, commands []Command, args []string) error {
	// Flags may come before the command too.
	for i, arg := range args {
		for _, c := range commands {
			if arg == c.Name {
				return c.Run(ctx, std, append(args[:i:i], args[i+1:]...))
			}
		}
		if i == 0 && !strings.HasPrefix(arg, "-") {
			break
		}
	}
	usage := "COMMAND [flags]\n\nCommands:\n"
	for _, c := range commands {
		usage += fmt.Sprintf("  %-7s %s\n", c.Name, c.Summary)
	}
	f := NewFlags(program, usage)
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		return f.Misuse("there is no command %q", args[0])
	}
	if err := f.Parse(std, args, 0); err != nil {
		return err
	}
	return f.Misuse("name a command")
}
