package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"sync"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
	"ferry/shared/data/record"
	"ferry/shared/job"
	"ferry/shared/sink/mysql"
	"ferry/shared/source"
	"ferry/shared/source/poll"
	"ferry/shared/source/sliced"
)

// previewPages is enough to show one request following from another.
const previewPages = 2

// PreviewResult is the beginning of a run, without its writes.
type PreviewResult struct {
	Requests []string           `json:"requests"` // As sent, with credentials masked.
	Paging   string             `json:"paging"`   // How it will end.
	Pages    int                `json:"pages"`
	Records  int                `json:"records"`
	Total    int64              `json:"total,omitempty"` // The records that the API announces.
	Columns  []string           `json:"columns"`
	Changes  []mysql.Alteration `json:"changes,omitempty"` // The columns that a run would add or widen for these records.
	Rows     [][]string         `json:"rows"`              // As the table would store them.
	Dirty    []string           `json:"dirty,omitempty"`
	Filtered int                `json:"filtered"`
	Notes    []string           `json:"notes,omitempty"`
}

// Preview fetches the first pages of a sync job and returns up to limit rows. It writes nothing but
// the replacement of a refresh token that it spends. The preview is good as far as it got, even with an error.
func Preview(ctx context.Context, run Run, env Env, limit int) (PreviewResult, error) {
	if run.Job.Sync == nil {
		return PreviewResult{}, fault.Invalidf("job %s reads no API, so there is nothing to preview", run.Job.Name)
	}
	j, err := resolve(ctx, run, env)
	if err != nil {
		return PreviewResult{}, env.Redactor.Error(err)
	}
	table, tableErr := j.inspectTable(ctx)
	preview, err := j.preview(ctx, table, limit)
	if tableErr != nil {
		preview.Notes = append(preview.Notes, env.Redactor.String("the rows are shown without their types, and a run would fail: "+tableErr.Error()))
	}
	return preview, env.Redactor.Error(err)
}

// inspectTable returns nil for a job that writes to none.
func (j *resolvedJob) inspectTable(ctx context.Context) (*mysql.Report, error) {
	if j.sync.Writer.MySQL == nil {
		return nil, nil
	}
	return mysql.Inspect(ctx, *j.sync.Writer.MySQL, j.tableOptions())
}

func (j *resolvedJob) preview(ctx context.Context, report *mysql.Report, limit int) (v PreviewResult, err error) {
	reader := j.sync.Reader
	v.Rows = [][]string{}
	if v.Paging = sliced.Describe(reader, j.params); reader.Poll != nil {
		v.Paging = poll.Describe(reader, j.params)
	}
	if j.program.Plan() != nil {
		report, v.Notes = nil, append(v.Notes, "these are the reader's rows: this transformSql needs all of them, so only a run applies it")
	}
	if report == nil {
		err = j.startComparing(ctx, nil)
	} else {
		err = j.startComparing(ctx, report)
	}
	if err != nil {
		return v, err
	}

	var mu sync.Mutex
	var requests []string
	src, err := j.openSource(ctx, sourceOptions{requests: 1, preview: true, trace: func(request string) {
		mu.Lock()
		defer mu.Unlock()
		requests = append(requests, request)
	}})
	if err != nil {
		return v, v.noteUnread(err)
	}
	defer func() {
		src.Close()
		v.Requests = requests
	}()

	pages, err := firstPages(ctx, src)
	if err := j.matchFields(ctx, recordsOf(pages)); err != nil {
		return v, err
	}
	j.previewColumns(&v, report, pages)
	if report == nil {
		report = &mysql.Report{Missing: true}
	}
	var seen fields
	for _, page := range pages {
		v.Pages, v.Records, v.Total, v.Notes = v.Pages+1, v.Records+len(page.Records), page.Total, append(v.Notes, page.Notes...)
		found := make([]int64, len(j.columns))
		for _, rec := range page.Records {
			j.previewRecord(&v, report, rec, page.Params, limit)
			j.countFound(found)
		}
		seen = seen.with(j.columns, found)
	}
	if err != nil {
		return v, v.noteUnread(err)
	}
	if seen.Unmapped = j.mergeUnmapped(nil, j.unmapped()); v.Records > 0 {
		v.Notes = append(v.Notes, j.absentColumns(seen, int64(v.Records))...)
	}
	v.Notes = slices.Concat(v.Notes, unmappedNote(seen.Unmapped), j.matcher.withheldNote(), report.Warnings)
	recordColumns := fieldColumns(j.columns)
	if v.Records > 0 && recordColumns != nil && !slices.ContainsFunc(recordColumns, func(i int) bool { return seen.Found[j.columns[i].Name] > 0 }) {
		return v, j.noField(v.Records)
	}
	return v, nil
}

// previewColumns names the rows' columns, with the types that the table, if there is one, would have after these pages.
func (j *resolvedJob) previewColumns(v *PreviewResult, report *mysql.Report, pages []source.Page) {
	if report == nil || report.Missing && len(pages) == 0 {
		if v.Columns = job.ColumnNames(j.rowColumns()); j.program.Plan() == nil {
			copy(v.Columns, j.writtenColumns(nil))
		}
		return
	}
	v.Changes = report.Fit(j.rowsOf(recordsOf(pages), math.MaxInt))
	v.Columns = collect.Map(report.Columns, func(c mysql.ReportColumn) string { return c.Name + " " + c.Type })
	var added []string
	for _, change := range v.Changes {
		if change.From == "" {
			added = append(added, change.Column+" "+change.To)
		} else {
			v.Notes = append(v.Notes, fmt.Sprintf("a run would widen column %s from %s to %s", change.Column, change.From, change.To))
		}
	}
	action := "add to %s: %s"
	if report.Missing {
		action = "create %s with: %s"
	}
	if added != nil {
		v.Notes = append(v.Notes, fmt.Sprintf("for these records, a run would "+action, report.Table, strings.Join(added, ", ")))
	}
}

// firstPages returns those of a preview, and with an error those before it.
func firstPages(ctx context.Context, src source.Source) (pages []source.Page, err error) {
	for len(pages) < previewPages {
		page, err := src.Next(ctx)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return pages, err
		}
		pages = append(pages, page)
	}
	return pages, nil
}

func (j *resolvedJob) previewRecord(v *PreviewResult, table *mysql.Report, rec record.Record, params string, limit int) {
	row, keep, reject := j.row(rec, params)
	var cells []string
	if reject == nil && keep {
		cells, reject = table.Convert(row)
	}
	switch {
	case reject != nil && len(v.Dirty) < limit:
		v.Dirty = append(v.Dirty, fmt.Sprintf("%s, in %s", j.env.Redactor.String(reject.Error()), j.env.Redactor.Excerpt(rec.JSON)))
	case reject != nil:
	case !keep:
		v.Filtered++
	case len(v.Rows) < limit:
		for i := range cells {
			cells[i] = j.env.Redactor.String(cells[i])
		}
		v.Rows = append(v.Rows, cells)
	}
}

// noteUnread makes a note of a source that only a run may read. It returns any other error.
func (v *PreviewResult) noteUnread(err error) error {
	if !errors.Is(err, source.ErrNotPreviewed) {
		return err
	}
	v.Notes = append(v.Notes, err.Error())
	return nil
}
