// Command tokenzero proves that a model's chat template, tokenizer, output
// grammar and parser agree. Run it with --help for its commands.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/tokenzero/tokenzero/internal/base/atomicfile"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/target/launch"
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
	if len(args) == 0 {
		args = []string{"--help"}
	}
	line := splitCommandLine(args)
	app := kong.Must(&struct{}{}, append(commands,
		kong.Bind(line),
		kong.Name("tokenzero"),
		kong.Description("Prove that a model's chat template, tokenizer, output grammar and parser agree."),
	)...)
	command, err := app.Parse(line.own)
	if err == nil {
		err = runInterruptibly(command)
	}
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errFindings):
		return 1
	}
	fmt.Fprintln(os.Stderr, "tokenzero:", safetext.Lines(err.Error()))
	return 2
}

// commandLine is our own arguments, and the server's command that follows them after --. That is nil without a --.
type commandLine struct{ own, server []string }

func splitCommandLine(args []string) commandLine {
	if at := slices.Index(args, "--"); at > 0 && (args[0] == "check" || args[0] == "snapshot") {
		return commandLine{args[:at], args[at+1:]}
	}
	return commandLine{own: args}
}

var errInterrupted = errors.New("interrupted")

// runInterruptibly cancels the command's context at Ctrl-C. After a grace or a second
// Ctrl-C it gives up on what no context ends, such as a read of stdin or a native call.
func runInterruptibly(command *kong.Context) error {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	command.BindTo(ctx, (*context.Context)(nil))
	grace := 3 * time.Second
	if serve, ok := command.Selected().Target.Addr().Interface().(*serveCommand); ok {
		grace += serve.DrainTimeout
	}
	done := make(chan error, 1)
	go func() {
		err := command.Run()
		done <- cmp.Or(stdout.err, err)
	}()
	select {
	case err := <-done:
		return err
	case <-signals:
		cancel()
	}
	select {
	case err := <-done:
		if !errors.Is(err, context.Canceled) {
			return err
		}
	case <-signals:
	case <-time.After(grace):
	}
	atomicfile.Stop()
	launch.CloseAll()
	return errInterrupted
}
