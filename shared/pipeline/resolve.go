package pipeline

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"ferry/shared/base/fault"
	"ferry/shared/base/lazy"
	"ferry/shared/data/incremental"
	"ferry/shared/data/record"
	"ferry/shared/data/state"
	"ferry/shared/data/transform"
	"ferry/shared/job"
	"ferry/shared/job/param"
	"ferry/shared/source/sliced"
)

// resolvedJob is a job with one run's parameters applied. Making one sends nothing to the API and writes nothing.
type resolvedJob struct {
	run    Run
	env    Env
	params *param.Set
	began  time.Time // The transform's CURRENT_TIMESTAMP.

	// The rest is for sync jobs.
	sync      *job.Sync
	columns   []job.Column // The reader's, and then those that "*" has found.
	extractor *record.Extractor
	program   *transform.Program
	matcher   matcher               // Zero unless the reader has "*".
	follower  *incremental.Follower // Nil unless the job is incremental.
	cursors   cursors
	layout    *sliced.Layout
	visits    visits
	shape     state.Shape // Zero until loadShape.

	spansRows bool           // The transform needs more than one row at a time, and has a table to do that in.
	results   []record.Value // Set once the records are that transform's results.

	flag     *transform.Condition // Tells a record that the API has deleted; nil if none are flagged.
	fullRead bool                 // No stored cursor is used.
}

// Params returns the parameters that a run's texts are expanded with.
func Params(ctx context.Context, run Run, env Env) (*param.Set, error) {
	return param.New(ctx, param.Options{
		Cyctime: run.Cyctime.In(run.Job.Zone), JobName: run.Job.Name,
		RunID: run.ID, AttemptID: fmt.Sprintf("%s-%d", run.ID, run.Claim.Fence),
		Params: run.Job.Params, Overrides: run.Params, Literals: run.Literals,
		Secrets: env.Secrets, Redactor: env.Redactor,
	})
}

func resolve(ctx context.Context, run Run, env Env) (*resolvedJob, error) {
	params, err := Params(ctx, run, env)
	j := &resolvedJob{run: run, env: env, params: params, began: env.Clock.Now(), sync: run.Job.Sync}
	if err != nil || j.sync == nil {
		return j, err
	}
	if err := j.compileFlag(); err != nil {
		return nil, err
	}
	j.layout = sliced.NewLayout(&j.sync.Reader, j.params)
	if err := j.identifyCursor(ctx); err != nil {
		return nil, err
	}
	if err := j.decideFullRead(ctx); err != nil {
		return nil, err
	}
	if err := j.renewLostSet(ctx); err != nil {
		return nil, err
	}
	if err := j.followCursor(ctx); err != nil {
		return nil, err
	}
	return j, j.useColumns(nil)
}

// loadShape reads, once, what earlier runs saw of the records.
func (j *resolvedJob) loadShape(ctx context.Context) error {
	if j.shape.Source != "" {
		return nil
	}
	shape, err := state.LoadShape(ctx, j.env.Files, j.run.Job.Name, identity(j.sync))
	if err == nil {
		j.shape = shape
	}
	return err
}

// useColumns takes from each record the columns that the reader names, and those that "*" has found, which change during a run.
func (j *resolvedJob) useColumns(found []job.Column) (err error) {
	named := j.sync.Reader.Columns
	j.columns = slices.Concat(named, found)
	if j.extractor, err = j.newExtractor(j.columns); err != nil {
		return err
	}
	if j.matcher.fields != nil {
		j.extractor.Watch(j.matcher.fields)
		j.extractor.Hide(j.matcher.transformed, j.matcher.inKey)
	}
	if j.program, err = transform.Compile(j.sync.Transform, named, transform.Options{Zone: j.run.Job.Zone, Now: j.began, Params: j.params}); err != nil {
		return fault.Invalid(err)
	}
	j.program.Carry(found)
	return nil
}

func (j *resolvedJob) readsXML() bool {
	loaded := j.sync.Reader.Loaded()
	return loaded.SOAP != nil || loaded.Format == job.FormatXML
}

func (j *resolvedJob) newExtractor(columns []job.Column) (*record.Extractor, error) {
	columns = slices.Clone(columns)
	for i, column := range columns {
		if column.Constant == nil {
			continue
		}
		if j.layout.Fills(*column.Constant) {
			columns[i].Constant, columns[i].Path = nil, job.Path{*column.Constant}
			continue
		}
		value, err := j.params.Expand(*column.Constant, param.Plain)
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", column.Name, err)
		}
		columns[i].Constant = &value
	}
	extractor := record.NewExtractor(columns, j.sync.Reader.IgnoreCase)
	if j.readsXML() {
		extractor.ExpectXML()
	}
	return extractor, nil
}

// rowColumns returns those of what row returns, outside a load. A transform that spans rows is not applied there.
func (j *resolvedJob) rowColumns() []job.Column {
	if j.program.Plan() != nil {
		return j.columns
	}
	return j.program.Output()
}

// row turns a record into what the writer gets, valid until the next call. A row that is neither kept nor rejected is filtered.
func (j *resolvedJob) row(rec record.Record, params string) (row []record.Value, keep bool, reject *record.Reject) {
	if j.results != nil {
		return j.resultRow(rec)
	}
	if row, reject = j.extractor.Extract(rec, params); reject != nil {
		return nil, false, reject
	}
	if flagged, reject := j.checkFlag(rec); flagged || reject != nil {
		return nil, false, reject
	}
	return j.program.Apply(row)
}

var hostAndQuery = lazy.Regexp(`^[\w:]+://[^/]*|\?.*`)

// identity tells apart jobs that share a name but load different things, and survives a move to another host.
func identity(s *job.Sync, more ...string) string {
	parts := append(more, hostAndQuery().ReplaceAllString(s.Reader.Request.URL, ""))
	if target := s.Writer.MySQL; target != nil {
		parts = append(parts, hostAndQuery().ReplaceAllString(target.Database.URL, ""), target.Database.Schema, target.Table)
	}
	return hashOf(parts)
}

func hashOf(parts []string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:8])
}
