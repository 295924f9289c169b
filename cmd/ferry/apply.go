package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ferry/shared/operate/control"
)

func newApplyCommand(a *app) *cobra.Command {
	var options control.ApplyOptions
	command := &cobra.Command{
		Use:   "apply PATH...",
		Short: "Create or update jobs from files and folders",
		Long: `Create or update jobs from files and folders. Nothing changes unless every file is valid,
and applying the same files again changes nothing. Inline credentials are moved into secrets.`,
		Example: `  ferry apply devices.json
  ferry apply jobs/ --prune --dry-run`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			files, err := a.readJobFiles(args)
			if err != nil {
				return err
			}
			options.Partial, options.DryRun = a.flags.stream != "", a.dryRun
			return a.onDeployment(func(ctx context.Context, c *control.Control, _ []string) error {
				bar := &progress{out: a.stderr}
				options.Progress = func(step string, done, total int) {
					// In steps of a tenth, which also suits a log. A few jobs take no time.
					if total >= 10 && done*10/total > (done-1)*10/total {
						bar.show(int64(done), int64(total), fmt.Sprintf("%s %d of %d jobs", step, done, total))
					}
				}
				changes, err := c.Apply(ctx, files, options)
				bar.close()
				if a.asJSON && changes != nil {
					return errors.Join(err, a.printJSON(changes))
				}
				a.printChanges(changes)
				return err
			})(command, args)
		},
	}
	a.addFlags(command, "tz", "param", "env", "stream", "dry-run", "json")
	command.Flags().BoolVar(&options.Prune, "prune", false, "delete the owner's jobs that are not among these files")
	command.MarkFlagsMutuallyExclusive("prune", "stream")
	return command
}

func (a *app) printChanges(changes []control.Change) {
	counted := map[string]bool{}
	for _, change := range changes {
		// A secret that several jobs share counts for the first of them.
		change.Secrets = slices.DeleteFunc(slices.Clone(change.Secrets), func(name string) bool { return counted[name] })
		for _, name := range change.Secrets {
			counted[name] = true
		}
		verb := string(change.Action)
		switch {
		case change.Action == control.Unchanged:
		case a.dryRun:
			verb = "would " + verb
		default:
			verb += "d"
		}
		a.say("%s %s%s", verb, change.Job, describeChange(change))
		for _, effect := range change.Effects {
			a.say("  effect: %s", effect)
		}
		if a.dryRun && change.Diff != "" {
			a.say("%s", change.Diff)
		}
	}
}

func describeChange(change control.Change) string {
	if change.Action == control.Prune {
		return ""
	}
	details := []string{"zone " + change.Zone}
	if change.Schedule != "" {
		details = append(details, change.Schedule)
	}
	if change.After != nil {
		details = append(details, "after "+strings.Join(change.After, ", "))
	}
	if change.Paused {
		details = append(details, "paused")
	}
	if !change.Next.IsZero() {
		details = append(details, "next "+timeCell(change.Next))
	}
	if n := len(change.Secrets); n > 0 {
		details = append(details, fmt.Sprintf("new secrets: %d", n))
	}
	return " (" + strings.Join(details, "; ") + ")"
}
