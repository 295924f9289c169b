package main

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"ferry/shared/base/collect"
	"ferry/shared/base/jsontext"
	"ferry/shared/base/terminal"
)

// printJSON writes v to standard output on one line.
func (a *app) printJSON(v any) error {
	var line strings.Builder
	if err := jsontext.Write(&line, v); err != nil {
		return err
	}
	_, err := fmt.Fprint(a.stdout, terminal.JSON(line.String()))
	return err
}

// printTable writes aligned rows to standard output. No cell can act on the terminal.
func (a *app) printTable(header []string, rows [][]string) error {
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{header}, rows...) {
		fmt.Fprintln(table, collect.Join(row, "\t", terminal.Line))
	}
	return table.Flush()
}

// say writes one line to standard output, made harmless for the terminal.
func (a *app) say(format string, args ...any) {
	fmt.Fprintln(a.stdout, terminal.Text(fmt.Sprintf(format, args...)))
}

// tell writes one line of progress or warning to standard error, without credentials.
func (a *app) tell(format string, args ...any) {
	fmt.Fprintln(a.stderr, terminal.Text(a.redactor.String(fmt.Sprintf(format, args...))))
}

// printList writes items as JSON, or as a table with a row for each.
func printList[T any](a *app, items []T, header []string, row func(T) []string) error {
	if a.asJSON {
		return a.printJSON(items)
	}
	return a.printTable(header, collect.Map(items, row))
}

// remarkLength keeps an error from swamping a listing. ferry result shows it whole.
const remarkLength = 100

// timeCell writes a time as the command line takes it back, with its offset.
func timeCell(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Format(time.RFC3339)
}
