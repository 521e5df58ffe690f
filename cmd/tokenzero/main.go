// Command tokenzero proves that a model's chat template, tokenizer, output
// grammar and parser agree. Run it with --help for its commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/tokenzero/tokenzero/internal/atomicfile"
	"github.com/tokenzero/tokenzero/internal/safetext"
)

// errFindings is what a command returns after it has reported findings at error.
var errFindings = errors.New("findings")

// commands is filled by each command's file:
//
//	func init() { register("replay", "Replay case files from token zero.", &replayCommand{}) }
//	func (c *replayCommand) Help() string { return "Example:\n\n\ttokenzero replay cases/" }
//	func (c *replayCommand) Run(ctx context.Context) error
var commands []kong.Option

func register(name, help string, command any) {
	commands = append(commands, kong.DynamicCommand(name, help, "", command))
}

func main() { os.Exit(run(os.Args[1:])) }

// run returns the exit status: 0 for nothing at error, 1 for findings, 2 if the command could not run.
func run(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	app := kong.Must(&struct{}{}, append(commands,
		kong.Name("tokenzero"),
		kong.Description("Prove that a model's chat template, tokenizer, output grammar and parser agree."),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)...)
	if len(args) == 0 {
		args = []string{"--help"}
	}
	err := interruptibly(ctx, func() error {
		command, err := app.Parse(args)
		if err != nil {
			return err
		}
		return command.Run()
	})
	switch {
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		err = errors.New("interrupted")
	case err == nil:
		return 0
	case errors.Is(err, errFindings):
		return 1
	}
	fmt.Fprintln(os.Stderr, "tokenzero:", safetext.Lines(err.Error()))
	return 2
}

// grace is how long a command has to end by itself after Ctrl-C.
const grace = 3 * time.Second

// interruptibly gives up on work that outlasts ctx, such as a read of stdin or a native call.
func interruptibly(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(grace):
		atomicfile.Stop()
		return ctx.Err()
	}
}
