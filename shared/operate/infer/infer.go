// Package infer drafts a source file from a sample of an API.
//
// Names only suggest what to try. A way of paging is kept once the API has shown that it works, and
// the rows that give the columns their types are read by the reader that will run the job.
package infer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"

	"ferry/shared/base/blob"
	"ferry/shared/base/clock"
	"ferry/shared/base/lazy"
	"ferry/shared/base/secret"
	"ferry/shared/base/terminal"
	"ferry/shared/data/record"
	"ferry/shared/job"
	"ferry/shared/jobfile"
	"ferry/shared/operate/openapi"
)

// Options say what to sample. Only URL, Clock, Redactor and Secrets are required. The request's
// texts are those of a job, so they may have placeholders.
type Options struct {
	URL, Method string
	Header      []job.Pair
	Body        string // A JSON object or a form. For SOAP, the operation's arguments.
	Operation   string // Of a WSDL.

	Records string   // A path to take instead of a guess.
	Key     []string // Columns to take instead of a guess.

	Name, Table string
	Database    string // A JDBC URL.
	Output      string // The file to write, whose name says whether it is YAML. Empty to choose one.

	// For an OpenAPI document.
	Document string                               // Its text, if URL names a file. Otherwise URL may lead to one.
	BaseURL  string                               // Instead of the server that it names.
	Pick     func(*openapi.API) ([]string, error) // Returns the names or paths of the lists to load.

	Files    blob.Store // Keeps the tokens of a source that a stream is added to.
	Clock    clock.Clock
	Redactor *secret.Redactor
	Secrets  secret.Source
}

// Draft is a source file and the reasons for it. Its sentences are single lines without credentials.
type Draft struct {
	Path   string
	File   string // With comments.
	Stream string // The one that was added, if the file had others.
	DDL    string // Empty if the first run shapes the tables.

	Guesses   []string
	Warnings  []string
	Variables []Variable

	// Blocker says why the job cannot load everything as it is. Empty when nothing shows that. Several streams have a line each.
	Blocker string
}

// Variable is an environment variable that the job needs and its user did not name.
type Variable struct{ Name, Meaning string }

// Source samples an API and drafts a source file: of one stream or, from an OpenAPI document, of those that are picked.
func Source(ctx context.Context, o Options) (*Draft, error) {
	if o.Document != "" {
		return fromDocument(ctx, o, "")
	}
	name := cmp.Or(o.Name, resource(o.URL))
	input, err := readOptions(o, name)
	if err != nil {
		return nil, err
	}
	s, err := newSampler(ctx, input, o)
	if err != nil {
		return nil, err
	}
	defer s.client.Close()
	found, err := s.sample(ctx, o, name)
	if document, ok := errors.AsType[*documentReply](err); ok {
		o.Document = document.Body
		return fromDocument(ctx, o, document.URL)
	} else if err != nil {
		return nil, err
	}
	d := found.draft(cmp.Or(o.Output, found.name+".json"), input)
	d.File = found.file(jobfile.IsYAML(d.Path), input)
	return d, d.check(o)
}

// sample finds out all about the user's request.
func (s *sampler) sample(ctx context.Context, o Options, name string) (*findings, error) {
	first, err := s.begin(ctx, o.Operation)
	if err != nil {
		return nil, err
	}
	subjects := append([]string{resource(o.URL)}, s.endpoint.Records...)
	if call := s.endpoint.SOAP; call != nil {
		subject := cmp.Or(record.SnakeCase(readingVerb().ReplaceAllString(call.Method, "")), name)
		name, subjects = cmp.Or(o.Name, subject), append(subjects, subject)
	}
	paging, err := s.findPaging(ctx, first, subjects)
	if err != nil {
		return nil, err
	}
	t, err := newTable(cmp.Or(o.Table, record.SnakeCase(name), "records"), paging.sample, s.xml, o.Key, subjects)
	return &findings{name, s.endpoint, s.describeRecords(first), paging, t, o.Redactor}, err
}

// findings is everything that goes into a stream.
type findings struct {
	name     string
	endpoint job.Endpoint
	records  string // Where they were found.
	paging   pagingGuess
	table    *table
	redactor *secret.Redactor
}

// draft returns all but the text of the file.
func (f findings) draft(path string, input *userInput) *Draft {
	d := &Draft{Path: path, DDL: f.table.ddl(), Variables: input.variables, Blocker: f.line(f.paging.blocker)}
	for _, guess := range []string{f.records, f.paging.reason, f.table.describeColumns(), f.table.describeKey(), f.proposeDeletes()} {
		if guess != "" {
			d.Guesses = append(d.Guesses, f.line(guess))
		}
	}
	for _, warning := range append(f.paging.warnings, f.table.warnings...) {
		d.Warnings = append(d.Warnings, f.line(warning))
	}
	return d
}

func (o Options) load(path string, text []byte) (*jobfile.Document, error) {
	return jobfile.LoadText(path, text, jobfile.Options{Today: o.Clock.Now()})
}

// check passes a file with a blocker, which may be invalid on purpose.
func (d *Draft) check(o Options) error {
	if _, err := o.load(d.Path, []byte(d.File)); err != nil && d.Blocker == "" {
		return fmt.Errorf("the drafted file is not valid: %w", err)
	}
	return nil
}

func (f findings) line(text string) string { return safeLine(f.redactor, text) }

// safeLine makes a sentence that quotes the API fit for a comment or a terminal.
func safeLine(redactor *secret.Redactor, text string) string {
	return strings.NewReplacer("\u2028", `\u2028`, "\u2029", `\u2029`).Replace(terminal.Line(redactor.String(text)))
}

var genericSegment = lazy.Regexp(`^(v?[\d_]*|api|rest|list|page|search|query|all|index|graphql)$`)

// resource returns the last part of a URL's path that says what it serves.
func resource(address string) string {
	if u, err := url.Parse(address); err == nil {
		for dir := u.Path; len(dir) > 1; dir = path.Dir(dir) {
			part := path.Base(dir)
			if name := record.SnakeCase(strings.TrimSuffix(part, path.Ext(part))); !genericSegment().MatchString(name) && !strings.Contains(part, "$") {
				return name
			}
		}
	}
	return "records"
}
