package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"ferry/shared/operate/control"
)

func newHistoryCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "history JOB",
		Short: "List a job's versions, and who applied each",
		Args:  cobra.ExactArgs(1),
		RunE: a.onDeployment(func(ctx context.Context, c *control.Control, args []string) error {
			return a.eachStream(ctx, c, args[0], func(job string) error { return a.printHistory(ctx, c, job) })
		}),
	}
	return a.addFlags(command, "json")
}

func (a *app) printHistory(ctx context.Context, c *control.Control, job string) error {
	versions, err := c.Versions(ctx, job)
	if err != nil {
		return err
	}
	return printList(a, versions, []string{"VERSION", "APPLIED", "BY", "REMARK"}, func(v control.Version) []string {
		var remarks []string
		if v.Current {
			remarks = append(remarks, "current")
		}
		if v.SameAs > 0 {
			remarks = append(remarks, fmt.Sprint("the same as ", v.SameAs))
		}
		return []string{strconv.Itoa(v.Number), timeCell(v.Applied), cmp.Or(v.By, "-"), strings.Join(remarks, ", ")}
	})
}
