package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ferry/shared/base/blob"
	"ferry/shared/base/fault"
	"ferry/shared/base/terminal"
	"ferry/shared/job"
	"ferry/shared/operate/infer"
	"ferry/shared/operate/openapi"
)

func newInitCommand(a *app) *cobra.Command {
	var (
		o              = infer.Options{Clock: a.clock, Redactor: a.redactor, Secrets: a.localSecret}
		headers, picks []string
		addTo          string
		force          bool
	)
	command := &cobra.Command{
		Use:   "init URL | OPENAPI-FILE",
		Short: "Write a source file from a sample of a REST API, an OpenAPI document or a WSDL",
		Long: `Sample an API, find its records, paging and key, and write NAME.json and NAME.sql.
The request is repeated with other paging parameters, so it must be one that only reads.
Given an OpenAPI document, list its collections, and write NAME.yaml for those that you pick.
Credentials become ${env:...} in the file. The exit status is 1 if it cannot load everything as it is.`,
		Example: `  ferry init https://api.example.com/v1/orders -H 'Authorization: Bearer ${env:TOKEN}'
  ferry init https://api.example.com/openapi.json --pick customers,orders,lines
  ferry init /v1/refunds --add shop.yaml
  ferry init https://api.example.com/search -d '{"status": "open"}' --name tickets
  ferry init 'https://erp.example.com/shop?wsdl' --operation FindOrders`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			o.URL = args[0]
			for i, header := range headers {
				name, value, ok := strings.Cut(header, ":")
				if !ok {
					return fault.Invalidf("--header number %d has no colon: write 'Name: value'", i+1)
				}
				o.Header = append(o.Header, job.Pair{Name: strings.TrimSpace(name), Value: strings.TrimSpace(value)})
			}
			o.Pick = func(api *openapi.API) ([]string, error) { return a.pickCollections(api, picks) }
			draft, err := draftSource(command.Context(), o, addTo, a.state())
			if errors.Is(err, infer.ErrNothingPicked) {
				return nil
			} else if err != nil {
				return err
			}
			return a.saveDraft(draft, force)
		},
	}
	flags := command.Flags()
	flags.StringArrayVarP(&headers, "header", "H", nil, "a request header, as `'Name: value'`")
	flags.StringVarP(&o.Method, "method", "X", "", "the HTTP `method` (default GET, or POST with --data)")
	flags.StringVarP(&o.Body, "data", "d", "", "the request's `body`, a JSON object or a form; for a WSDL, the operation's arguments")
	flags.StringVar(&o.Operation, "operation", "", "the WSDL's `operation` (default the only one that lists records)")
	flags.StringVar(&o.Records, "records", "", "the `path` of the records in a reply (default a guess)")
	flags.StringSliceVar(&o.Key, "key", nil, "the `fields` that identify a record (default a guess)")
	flags.StringVar(&o.Name, "name", "", "the job's `name` (default from --output, else from the URL)")
	flags.StringVar(&o.Table, "table", "", "the `table` to load (default the job's name)")
	flags.StringVar(&o.Database, "database", "", "the database's `URL`, as jdbc:mysql://host:3306/name (default ${env:DB_URL})")
	flags.StringVarP(&o.Output, "output", "o", "", "the `file` to write, in JSON or YAML by its name (default NAME.json, or NAME.yaml from OpenAPI)")
	flags.StringSliceVar(&picks, "pick", nil, "of an OpenAPI document, the `names` or paths of the lists to load, or all")
	flags.StringVar(&o.BaseURL, "base-url", "", "the API's `address`, instead of the one in its OpenAPI document")
	flags.StringVar(&addTo, "add", "", "add a stream to this source `file`, with its auth and its baseUrl")
	flags.BoolVar(&force, "force", false, "overwrite those files if they exist")
	for _, other := range []string{"output", "database", "pick", "base-url", "force"} {
		command.MarkFlagsMutuallyExclusive("add", other)
	}
	for _, other := range []string{"method", "data", "operation", "records", "key", "table"} {
		command.MarkFlagsMutuallyExclusive("pick", other)
	}
	return a.addFlags(command, "state-dir")
}

func withoutExtension(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) }

func draftSource(ctx context.Context, o infer.Options, addTo string, state blob.Store) (*infer.Draft, error) {
	if addTo != "" {
		o.Output, o.Files = addTo, state
		return infer.AddStream(ctx, o)
	}
	if o.Output != "" {
		o.Name = cmp.Or(o.Name, filepath.Base(withoutExtension(o.Output)))
	}
	if file, err := os.Open(o.URL); err == nil {
		defer file.Close()
		if o.Document, err = readDocument(file); err != nil {
			return nil, err
		}
	}
	return infer.Source(ctx, o)
}

func readDocument(file *os.File) (string, error) {
	data, err := io.ReadAll(io.LimitReader(file, openapi.MaxSize+1))
	if err != nil {
		return "", fault.Invalid(err)
	}
	if len(data) > openapi.MaxSize {
		return "", openapi.ErrTooLarge
	}
	text := strings.TrimPrefix(string(data), "\ufeff")
	if !openapi.IsDocument(text) {
		return "", fault.Invalidf("%s is not an OpenAPI 2 or 3 document: give one, or the address of a request", file.Name())
	}
	return text, nil
}

// pickCollections lists what the user can pick, unless --pick has. At a terminal it then asks.
func (a *app) pickCollections(api *openapi.API, picks []string) ([]string, error) {
	if picks != nil {
		return picks, nil
	}
	var rows [][]string
	for _, c := range api.Collections {
		parent := "-"
		if len(c.Parents) > 0 {
			parent = c.Parents[0].Path
		} else if c.Owner != "" {
			parent = "(not listed)"
		}
		rows = append(rows, []string{c.Name, c.Path, parent, terminal.Cut(c.Summary, 50)})
	}
	if err := a.printTable([]string{"NAME", "PATH", "FOR EACH OF", "ABOUT"}, rows); err != nil {
		return nil, err
	}
	if file, ok := a.stdin.(*os.File); !ok || !terminal.Is(file) {
		a.tell("Nothing was written. Add --pick with the names or paths of the lists to load, separated by commas, or --pick all.")
		return nil, nil
	}
	a.tell("Which lists do you want to load? Give names or paths, or all:")
	answer := bufio.NewScanner(a.stdin)
	answer.Scan()
	return strings.Fields(strings.ReplaceAll(answer.Text(), ",", " ")), answer.Err()
}

// writeDraft writes the source file and, for a new one that names its columns, the SQL of its table.
func (a *app) writeDraft(draft *infer.Draft, force bool) error {
	files, report := map[string]string{draft.Path: draft.File}, "Wrote "+draft.Path+". Each stream creates its table if it is missing."
	switch sqlPath := withoutExtension(draft.Path) + ".sql"; {
	case draft.Stream != "":
		force, report = true, fmt.Sprintf("Added the stream %s to %s. It creates that table if it is missing.", draft.Stream, draft.Path)
	case sqlPath == draft.Path:
		return fault.Invalidf("--output names the source file, and %s is where its SQL goes: end it in .json or .yaml", draft.Path)
	case draft.DDL != "":
		files[sqlPath], report = draft.DDL, fmt.Sprintf("Wrote %s and %s. The job creates that table if it is missing.", draft.Path, sqlPath)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if _, err := os.Lstat(name); !force && !errors.Is(err, fs.ErrNotExist) {
			return fault.Invalid(cmp.Or(err, fmt.Errorf("%s exists: choose another file with --output, or overwrite it with --force", name)))
		}
	}
	for name, text := range files {
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			return err
		}
	}
	a.say("%s\n\n%s%s", strings.Join(draft.Guesses, "\n"), strings.Replace(draft.DDL, ";\n", ";\n\n", 1), report)
	return nil
}

func (a *app) saveDraft(draft *infer.Draft, force bool) error {
	if err := a.writeDraft(draft, force); err != nil {
		return err
	}
	path := draft.Path
	if len(draft.Variables) > 0 {
		a.say("It holds no credential, and reads these from the environment:")
	}
	for _, v := range draft.Variables {
		a.say("  %s: %s", v.Name, v.Meaning)
	}
	for _, warning := range draft.Warnings {
		a.tell("WARNING: %s", warning)
	}
	if draft.Blocker != "" {
		return fmt.Errorf("%s is INCOMPLETE. %s", path, draft.Blocker)
	}
	a.say("Next: ferry preview %s, then ferry run %[1]s", path)
	return nil
}
