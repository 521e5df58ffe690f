package main

import (
	"runtime"
	"runtime/debug"

	"github.com/tokenzero/tokenzero/replay"
)

func init() { register("version", "Print the versions of tokenzero and XGrammar.", &versionCommand{}) }

type versionCommand struct{}

func (versionCommand) Help() string { return "Example:\n\n\ttokenzero version" }

func (versionCommand) Run() error {
	version := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		version = info.Main.Version
	}
	stdout.printf("tokenzero %s, XGrammar %s, %s %s/%s\n",
		version, replay.XGrammarVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return nil
}
