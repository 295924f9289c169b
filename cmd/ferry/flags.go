package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// commonFlags are those that several commands have. A process runs one command, so they need only one value each.
type commonFlags struct {
	defined pflag.FlagSet

	flags                            jobFlags
	stateDir                         string
	asJSON, wait, force, yes, dryRun bool
}

func (c *commonFlags) defineFlags() {
	set := &c.defined
	set.StringVar(&c.flags.at, "at", "", "the `time` to run for (default now)")
	set.StringVar(&c.flags.tz, "tz", "", "the IANA `zone` in force (default the job's timeZone, else this machine's)")
	set.BoolVar(&c.flags.backfill, "backfill", false, "take --at as a day to backfill: bizdate is that day, cyctime a day later")
	set.StringArrayVarP(&c.flags.assignments, "param", "p", nil, "a parameter, as `name=value` or \"-Dname=value -Dother=value\"")
	set.StringVar(&c.flags.environment, "env", "", "the `environment` to use, of those in the file")
	set.StringVar(&c.flags.stream, "stream", "", "of a source file, only the stream with this `name`")
	set.StringVar(&c.stateDir, "state-dir", cmp.Or(os.Getenv("FERRY_STATE_DIR"), ".ferry"),
		"the `directory` of local runs, dirty records, tokens, parameter sets and cursors (FERRY_STATE_DIR)")
	set.BoolVar(&c.asJSON, "json", false, "print JSON")
	set.BoolVar(&c.wait, "wait", false, "show progress until it ends, and exit with 1 unless it succeeds")
	set.BoolVar(&c.force, "force", false, "do not wait for upstream jobs")
	set.BoolVarP(&c.yes, "yes", "y", false, "go ahead even if it may overwrite newer rows; on a retry or resume, also if maxShrink stopped it")
	set.BoolVar(&c.dryRun, "dry-run", false, "show what would change, and change nothing")
}

// localRunFlags are those of a command that reads a file as a run on this machine does.
var localRunFlags = []string{"at", "tz", "backfill", "param", "env", "stream", "state-dir"}

// addFlags gives a command the common flags of these names.
func (c *commonFlags) addFlags(command *cobra.Command, names ...string) *cobra.Command {
	for _, name := range names {
		command.Flags().AddFlag(c.defined.Lookup(name))
	}
	return command
}
