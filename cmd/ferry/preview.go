package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"ferry/shared/base/terminal"
	"ferry/shared/pipeline"
)

const previewRows = 10

func newPreviewCommand(a *app) *cobra.Command {
	var rows int
	command := &cobra.Command{
		Use:   "preview FILE",
		Short: "Show a job's first requests, its typed rows, how its paging will end and how its table would change, writing nothing",
		Args:  cobra.ExactArgs(1),
		RunE:  func(command *cobra.Command, args []string) error { return a.preview(command.Context(), args[0], rows) },
	}
	command.Flags().IntVarP(&rows, "rows", "n", previewRows, "the most rows to show")
	return a.addFlags(command, append(localRunFlags, "json")...)
}

func (a *app) preview(ctx context.Context, path string, rows int) error {
	return a.inspect(ctx, path, func(local *localJob, env pipeline.Env) error {
		preview, err := pipeline.Preview(ctx, local.previewRun(a.flags.backfill), env, rows)
		if a.asJSON {
			return errors.Join(err, a.printJSON(struct {
				Job string `json:"job"`
				pipeline.PreviewResult
			}{local.job.Name, preview}))
		}
		return errors.Join(err, a.printPreview(preview))
	})
}

func (a *app) printPreview(preview pipeline.PreviewResult) error {
	const cellLength = 40
	for i, request := range preview.Requests {
		a.say("Request %d: %s\n", i+1, strings.ReplaceAll(strings.TrimSpace(request), "\n", "\n    "))
	}
	if preview.Pages > 0 {
		a.say("Paging: %s", preview.Paging)
		if preview.Total > 0 {
			a.say("The API announces %d records.", preview.Total)
		}
		a.say("Read %d records from the first %d pages, and filtered %d.\n", preview.Records, preview.Pages, preview.Filtered)
		for _, row := range preview.Rows {
			for i := range row {
				row[i] = terminal.Cut(row[i], cellLength)
			}
		}
		if err := a.printTable(preview.Columns, preview.Rows); err != nil {
			return err
		}
	}
	for _, dirty := range preview.Dirty {
		a.say("dirty: %s", dirty)
	}
	for _, note := range preview.Notes {
		a.say("note: %s", note)
	}
	return nil
}
