package main

import (
	"runtime"

	"github.com/spf13/cobra"

	"ferry/shared/cloud/task"
)

func newVersionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print Ferry's version",
		Args:  cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			a.say("ferry %s (%s, %s/%s)", task.Version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	}
}
