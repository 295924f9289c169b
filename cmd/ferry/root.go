package main

import (
	"cmp"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"ferry/shared/base/clock"
	"ferry/shared/base/secret"
	"ferry/shared/cloud/task"
)

// errReported fails a command that has already said why. Wrap it in fault.Invalid for exit status 2.
var errReported = errors.New("failed")

// app is what every command shares.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	clock          clock.Clock
	redactor       *secret.Redactor

	stack, owner    string
	region, profile string // Empty leaves it to the AWS configuration.
	signedIn        *session

	commonFlags

	started bool // The command line was understood, so an error is not about its usage.
}

// addGroup adds commands that help lists under a heading.
func addGroup(root *cobra.Command, heading string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: heading, Title: heading})
	for _, command := range commands {
		command.GroupID = heading
	}
	root.AddCommand(commands...)
}

func newRootCommand(a *app) *cobra.Command {
	a.signedIn = &session{}
	a.defineFlags()
	root := &cobra.Command{
		Use:           "ferry",
		Short:         "Ferry loads REST and SOAP APIs into MySQL, here or on a schedule in AWS Lambda",
		Version:       task.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			err := errors.Join(command.ValidateRequiredFlags(), command.ValidateFlagGroups())
			a.started = err == nil
			return err
		},
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.PersistentFlags().StringVar(&a.stack, "stack", cmp.Or(os.Getenv("FERRY_STACK"), "ferry"), "the deployment's stack `name` (FERRY_STACK)")
	root.PersistentFlags().StringVar(&a.owner, "owner", cmp.Or(os.Getenv("FERRY_OWNER"), "default"), "the `owner` whose jobs and secrets to use (FERRY_OWNER)")
	root.PersistentFlags().StringVar(&a.region, "region", "", "the AWS `region` (AWS_REGION)")
	root.PersistentFlags().StringVar(&a.profile, "profile", "", "the AWS `profile` (AWS_PROFILE)")
	addGroup(root, "On this machine, with no AWS account:",
		newCheckCommand(a), newDiffCommand(a), newInitCommand(a), newNextCommand(a), newParamsCommand(a), newPreviewCommand(a),
		newRunCommand(a), newSchemaCommand(a), newTestCommand(a),
	)
	addGroup(root, "On a deployment:",
		newAddCommand(a), newApplyCommand(a), newBackfillCommand(a), newBackfillsCommand(a), newCancelCommand(a), newCursorCommand(a),
		newDeleteCommand(a), newDirtyCommand(a), newDoctorCommand(a), newHistoryCommand(a), newJobsCommand(a), newLogsCommand(a),
		newPauseCommand(a), newRemoveRulesCommand(a), newReplayCommand(a), newResultCommand(a), newResumeCommand(a), newRetryCommand(a),
		newRollbackCommand(a), newRunsCommand(a), newSecretCommand(a), newSecretsCommand(a), newShowCommand(a), newTriggerCommand(a),
		newUICommand(a),
	)
	root.AddCommand(newVersionCommand(a))
	return root
}
