package main

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/spf13/cobra"

	"ferry/shared/base/fault"
	"ferry/shared/cloud/deployment"
	"ferry/shared/cloud/rulelist"
)

func newRemoveRulesCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "remove-rules",
		Short: "Remove the EventBridge rules that a deleted stack has left",
		Long: `Remove the EventBridge rules of a deleted stack's jobs. The scheduler made them, so sam delete
does not know of them. It needs the credentials that deleted the stack.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			cfg, err := a.awsConfig(command.Context())
			if err != nil {
				return err
			}
			cfg.RetryMaxAttempts = 10
			removed, err := removeRules(command.Context(), cfg, a.stack)
			if err == nil {
				a.say("removed %d rules of stack %s in %s", removed, a.stack, cfg.Region)
			}
			return err
		},
	}
}

func removeRules(ctx context.Context, cfg aws.Config, stack string) (removed int, err error) {
	if _, err := deployment.Find(ctx, cfg, stack); err == nil {
		return 0, fmt.Errorf("stack %s is still deployed, so its rules were kept", stack)
	} else if !fault.IsInvalid(err) {
		return 0, err
	}
	client := eventbridge.NewFromConfig(cfg)
	names, err := rulelist.Names(ctx, client, stack+".")
	if err != nil {
		return 0, err
	}
	for _, name := range names {
		if err := removeRule(ctx, client, &name); err != nil {
			return removed, fmt.Errorf("remove rule %s: %w", name, err)
		}
		removed++
	}
	return removed, nil
}

func removeRule(ctx context.Context, client *eventbridge.Client, name *string) error {
	listed, err := client.ListTargetsByRule(ctx, &eventbridge.ListTargetsByRuleInput{Rule: name})
	if err != nil {
		return err
	}
	for _, target := range listed.Targets {
		if _, err := client.RemoveTargets(ctx, &eventbridge.RemoveTargetsInput{Rule: name, Ids: []string{*target.Id}}); err != nil {
			return err
		}
	}
	_, err = client.DeleteRule(ctx, &eventbridge.DeleteRuleInput{Name: name})
	return err
}
