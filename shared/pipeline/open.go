package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"

	"ferry/shared/data/keyset"
	"ferry/shared/data/state"
	"ferry/shared/job"
	"ferry/shared/job/param"
	"ferry/shared/sink"
	"ferry/shared/sink/mysql"
	"ferry/shared/sink/mysqlconn"
	"ferry/shared/sink/stream"
	"ferry/shared/source"
	"ferry/shared/source/httpapi"
	"ferry/shared/source/poll"
	"ferry/shared/source/sliced"
)

func (j *resolvedJob) databaseOptions() mysqlconn.Options {
	return mysqlconn.Options{
		Params: j.params, Zone: j.run.Job.Zone, Clock: j.env.Clock, Log: j.env.Log,
		Redactor: j.env.Redactor, Hosted: j.env.Hosted, RDSToken: j.env.RDSToken, Interrupt: j.interrupt(),
	}
}

func (j *resolvedJob) tableOptions() mysql.Options {
	return mysql.Options{
		Options: j.databaseOptions(), Claim: j.run.Claim, Connections: j.sync.Speed.Connections, Source: j.program.Output(),
		ByName: j.sync.Reader.AllFields,
		Replay: j.run.Replay != nil, Overwrite: j.run.Replay != nil && j.run.Replay.Overwrite,
		Reader: j.readerIdentity(), Inputs: j.inputsIdentity(),
	}
}

// readerIdentity and inputsIdentity tell the target which runs are of one job, whatever it is called.
func (j *resolvedJob) readerIdentity() string { return identityText(j.sync.Reader) }

func (j *resolvedJob) inputsIdentity() string {
	inputs := identityText([]map[string]string{j.run.Job.Params, j.run.Params, j.run.Literals})
	if j.run.Backfill {
		inputs += j.run.Cyctime.UTC().String()
	}
	return inputs
}

func identityText[T any](plain T) string {
	text, _ := json.Marshal(plain) // A job is plain data.
	return string(text)
}

func (j *resolvedJob) openSink(ctx context.Context) (sink.Sink, error) {
	if table := j.sync.Writer.MySQL; table != nil {
		return mysql.Open(ctx, *table, j.tableOptions())
	}
	return stream.Open(ctx, *j.sync.Writer.Stream, stream.Options{
		Claim: j.run.Claim, Params: j.params, Stdout: j.env.Stdout, Hosted: j.env.Hosted, Redactor: j.env.Redactor,
	})
}

func (j *resolvedJob) newClient(spec job.Client, url string, params *param.Set, trace func(string)) (*httpapi.Client, error) {
	origin, err := httpapi.Origin(url, params)
	if err != nil {
		return nil, err
	}
	files := j.env.Files
	if trace != nil && (spec.Auth == nil || spec.Auth.RefreshToken == "") {
		files = nil // A preview caches no token.
	}
	return httpapi.New(spec, httpapi.Options{
		Params: params, Clock: j.env.Clock, Log: j.env.Log, Redactor: j.env.Redactor, Files: files,
		Hosted: j.env.Hosted, Origin: origin, Connections: j.sync.Speed.Requests, Trace: trace,
	})
}

// sourceOptions is what differs between a load and a preview.
type sourceOptions struct {
	position json.RawMessage
	seen     keyset.Log // The keys of the pages up to position.
	journal  iter.Seq2[source.Entry, error]
	cursor   cursor // Zero unless the load has one.
	requests int
	loadID   string
	preview  bool
	again    bool         // It is a second read.
	later    *param.Set   // If set, that read's parameters, with a later time than the run's.
	key      []int        // As sink.Sink.Key.
	keyPaths []job.Path   // Where a record has that key.
	trace    func(string) // Set for a preview.
}

func (j *resolvedJob) openSource(ctx context.Context, o sourceOptions) (_ source.Source, err error) {
	reader := j.sync.Reader
	reader.ForEach = j.listsToVisit()
	if o.later != nil && reader.Window != nil && j.params.Uses(reader.Window.From).Time { // Only the end moves.
		reader.Window = new(*reader.Window)
		if reader.Window.From, err = j.params.Expand(reader.Window.From, param.Plain); err != nil {
			return nil, err
		}
	}
	var client *httpapi.Client
	if !j.layout.OwnClients() {
		if client, err = j.newClient(reader.Client, reader.HomeURL(), j.params, o.trace); err != nil {
			return nil, err
		}
	}
	seen, err := o.seen.Load(ctx, j.env.Files, keyset.Source)
	if err != nil {
		client.Close()
		return nil, err
	}
	open := sliced.Open
	if reader.Poll != nil {
		open = poll.Open
	}
	opened, err := open(ctx, reader, source.Options{
		Client: client, Params: cmp.Or(o.later, j.params), Clock: j.env.Clock, Log: j.env.Log, Redactor: j.env.Redactor,
		Zone: j.run.Job.Zone, Position: o.position, Seen: seen, Confirm: (o.trace == nil || j.run.readsAll) && j.needsWholeRead(), Requests: o.requests, Keyed: len(o.key) > 0, Key: o.keyPaths, Sets: j.setsToRead(),
		Removes: o.trace == nil && (j.removesRows() || j.keepsSet()), KeepEdited: o.trace == nil && j.mayMove() && j.removesRows() && len(o.key) == 0,
		CheckEnd:     o.trace == nil && (j.needsWholeRead() || j.guardsShrink() && len(j.sync.Writer.MySQL.PreSQL) > 0),
		SliceOptions: j.sliceOptions(o), LoadID: o.loadID, Preview: o.preview,
	})
	if err != nil {
		client.Close()
		seen.Close()
		return nil, err
	}
	return clientSource{opened, client, seen, j.newPageTrimmer()}, nil
}

// keyPaths returns where a record has the table's key, if each of its columns is simply a field.
func (j *resolvedJob) keyPaths(key []int) []job.Path {
	if j.sync.Transform.SQL != "" || len(j.sync.Transform.Steps) > 0 {
		return nil
	}
	var paths []job.Path
	for _, place := range key {
		column := j.columns[place]
		if fixedInListing := column.Constant != nil || column.FromParent && j.sync.Reader.Each == nil; fixedInListing {
			continue
		}
		if len(column.Path) == 0 || column.FromParent || column.Decode != nil {
			return nil
		}
		paths = append(paths, column.Path)
	}
	return paths
}

func (j *resolvedJob) sets() *state.Sets { return state.NewSets(j.env.Files, j.env.Clock.Now) }

// clientSource trims a source's pages, and closes its HTTP client and its set of keys with it.
type clientSource struct {
	source.Source
	client  *httpapi.Client
	seen    *keyset.Set
	trimmer pageTrimmer
}

// Next withholds what the source made of a set that has failed.
func (s clientSource) Next(ctx context.Context) (source.Page, error) {
	page, err := s.Source.Next(ctx)
	s.trimmer.trim(&page)
	return page, cmp.Or(s.seen.Err(), err)
}

func (s clientSource) Close() {
	s.Source.Close()
	s.client.Close()
	s.seen.Close()
}
