package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"ferry/shared/cloud/task"
	"ferry/shared/operate/control"
)

func newDoctorCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor [JOB...]",
		Short: "Check a deployment from the inside, and say what to change",
		Long: `Check a deployment through its own functions and roles: that they start and match this command, that
the sweep fires, what the runner reaches, that owners are kept apart, that alerts have a subscriber, and the
quotas. For each JOB, the runner also reads the API's first pages and inspects the table. It loads nothing.`,
		Example: `  ferry doctor
  ferry doctor orders`,
		RunE: a.onDeployment(func(ctx context.Context, c *control.Control, jobs []string) error {
			jobs, err := c.Expand(ctx, jobs...)
			if err != nil {
				return err
			}
			var findings []task.Finding
			failed := 0
			err = c.Doctor(ctx, jobs, func(f task.Finding) {
				if findings = append(findings, f); !f.OK {
					failed++
				}
				if !a.asJSON {
					a.printFinding(f)
				}
			}, func() { a.tell("waiting for the next sweep, which comes each minute") })
			if a.asJSON && findings != nil {
				err = errors.Join(err, a.printJSON(findings))
			}
			if err == nil && failed > 0 {
				a.tell("%d of %d checks failed", failed, len(findings))
				return errReported
			}
			return err
		}),
	}
	return a.addFlags(command, "json")
}

func (a *app) printFinding(f task.Finding) {
	if f.OK {
		a.say("ok      %-13s %s", f.Check, f.Detail)
	} else {
		a.say("FAILED  %-13s %s\n        %-13s %s", f.Check, f.Detail, "", f.Remedy)
	}
}
