package control

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"ferry/shared/base/secret"
	"ferry/shared/job"
	"ferry/shared/job/param"
	"ferry/shared/jobfile"
	"ferry/shared/pipeline"
	"ferry/shared/sink/mysqlconn"
)

// effects says what replacing a stored job will do to data. A diff of the texts does not show that,
// least of all where a value has become the name of a secret.
func (c *Control) effects(ctx context.Context, oldText []byte, after *job.Job, secrets secret.Source) (effects []string) {
	old, err := jobfile.Parse(oldText, jobfile.Options{})
	if err != nil {
		return nil // The job is new, or damaged.
	}
	before := old.Job
	effects = startEffects(before, after)
	was, is := c.placesOf(ctx, before, secrets), c.placesOf(ctx, after, secrets)
	if was.api != is.api && was.api != "" && is.api != "" {
		effects = append(effects, fmt.Sprintf("it reads from %s instead of %s", is.api, was.api))
	}
	if was.target != is.target && was.target != "" && is.target != "" {
		effects = append(effects, fmt.Sprintf("it writes to %s instead of %s", is.target, was.target))
	}
	if before.Sync == nil || after.Sync == nil {
		return effects
	}
	switch had, has := before.Sync.Reader.Incremental != nil, after.Sync.Reader.Incremental != nil; {
	case pipeline.CursorRestarts(ctx, before, after, secrets):
		effects = append(effects, "its cursor restarts, so the next run reads everything from the start value, unless this request and table have had a cursor before")
	case had && !has:
		effects = append(effects, "it no longer follows its cursor")
	}
	if from, to := before.Sync.Writer.MySQL, after.Sync.Writer.MySQL; from != nil && to != nil {
		if was.target == is.target {
			effects = append(effects, columnEffects(before.Sync, after.Sync)...)
		}
		effects = append(effects, rowEffects(from, to)...)
	}
	return effects
}

// startEffects tells of the runs that will no longer be made, since no alert can tell of those.
func startEffects(before, after *job.Job) (effects []string) {
	if before.Schedule != nil && after.Schedule == nil {
		effects = append(effects, "it no longer runs on a schedule")
	}
	if before.Event != "" && after.Event == "" {
		effects = append(effects, "events no longer start it")
	}
	for _, name := range before.Policy.After {
		if !slices.Contains(after.Policy.After, name) {
			effects = append(effects, "it no longer runs after "+name)
		}
	}
	return effects
}

// places is where a job reads and writes, with its parameters and secrets resolved. Neither has a credential.
type places struct{ api, target string }

func (c *Control) placesOf(ctx context.Context, j *job.Job, secrets secret.Source) (found places) {
	params, err := param.New(ctx, param.Options{Cyctime: c.Clock.Now().In(j.Zone), JobName: j.Name, Params: j.Params, Secrets: secrets})
	if err != nil {
		return found
	}
	r := reach{c, params}
	database := func(db job.Database) string {
		u, _ := mysqlconn.ParseURL(r.expand(db.URL), nil) // One that cannot be read has no addresses.
		if u.Addresses == nil {
			return "the database " + params.Show(db.URL)
		}
		return fmt.Sprintf("the database %s on %s", cmp.Or(r.expand(db.Schema), u.Database), strings.Join(u.Addresses, ","))
	}
	if j.SQL != nil {
		found.target = database(j.SQL.Database)
	}
	if j.Sync == nil {
		return found
	}
	if u, err := url.Parse(r.expand(job.BeforePath(j.Sync.Reader.HomeURL()))); err == nil {
		found.api = u.Host
	}
	if w := j.Sync.Writer.MySQL; w != nil {
		found.target = fmt.Sprintf("the table %s in %s", cmp.Or(r.expand(w.Table), w.Table), database(w.Database))
	}
	return found
}

func columnEffects(before, after *job.Sync) (effects []string) {
	from, to := before.Writer.MySQL, after.Writer.MySQL
	olderRows := ""
	if after.Reader.Incremental != nil {
		olderRows = "; older rows hold NULL there until the next full read"
	}
	adds := to.Create || after.Reader.AllFields && to.NewColumns == job.AddColumns
	if added := columnsNotIn(from, to); added != "" && adds {
		effects = append(effects, fmt.Sprintf("the next run adds the column %s, if Ferry created the table and it lacks that%s", added, olderRows))
	} else if added != "" {
		effects = append(effects, fmt.Sprintf("it also fills the column %s, which you must add if the table lacks it%s", added, olderRows))
	}
	if after.Reader.AllFields && !before.Reader.AllFields {
		effects = append(effects, "it takes every field, and may add a column for each, which `ferry preview FILE` names"+olderRows)
	}
	switch dropped := columnsNotIn(to, from); {
	case after.Reader.AllFields:
	case before.Reader.AllFields:
		effects = append(effects, "it fills only the columns that it names, and the others keep their old values")
	case dropped != "" && to.Columns != nil:
		effects = append(effects, fmt.Sprintf("it no longer fills the column %s, which keeps its old values", dropped))
	}
	if !slices.Equal(from.Key, to.Key) && to.Create && from.Key != nil {
		effects = append(effects, "its primaryKey changes, but a table that exists keeps the key that it has")
	}
	return effects
}

// columnsNotIn lists the columns that only the second writer names.
func columnsNotIn(first, second *job.MySQL) string {
	var names []string
	for _, column := range second.Columns {
		if !slices.ContainsFunc(first.Columns, func(other job.TableColumn) bool { return strings.EqualFold(other.Name, column.Name) }) {
			names = append(names, column.Name)
		}
	}
	return strings.Join(names, ", ")
}

func rowEffects(from, to *job.MySQL) (effects []string) {
	switch was, is := from.Deletes, to.Deletes; {
	case is == nil && was != nil:
		effects = append(effects, "rows now stay when their records leave the source")
	case is == nil || was != nil && was.Mark == is.Mark:
	case is.Mark:
		effects = append(effects, fmt.Sprintf("rows whose records are gone will be marked in the column %s", is.Column))
	default:
		effects = append(effects, "rows whose records are gone will be removed")
	}
	if to.Swap && !from.Swap {
		effects = append(effects, "each run will replace all the rows of the table")
	}
	if from.Mode != to.Mode {
		effects = append(effects, fmt.Sprintf("it writes in %s mode instead of %s", to.Mode, from.Mode))
	}
	return effects
}
