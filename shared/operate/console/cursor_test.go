package console_test

import (
	"net/http"
	"testing"
	"time"

	"ferry/localstack/emulator/awstest"
	"ferry/shared/data/state"
	"ferry/shared/jobfile"
	"ferry/shared/operate/control"
)

func TestAJobsPageShowsEachSlicesCursorWithTheFailedFirst(t *testing.T) {
	t.Parallel()
	r, ctx := start(t, 0), t.Context()
	file, err := jobfile.Parse([]byte(`{"timeZone": "UTC", "job": {"content": [{"writer": {"name": "streamwriter", "parameter": {}},
		"reader": {"name": "httpreader", "parameter": {"httpUrl": "https://api.example.com/${shop}?since=${cursor}", "column": ["id"],
			"forEach": {"shop": ["a", "b"]}, "incremental": {"field": "id", "start": "0"}}}}]}}`), jobfile.Options{Name: "orders"})
	awstest.Require(t, err)
	_, err = r.control.Apply(ctx, []*jobfile.File{file}, control.ApplyOptions{})
	awstest.Require(t, err)
	cursors := state.NewCursors(r.account.Deployment.Files(r.account.Config, owner))
	awstest.Require(t, cursors.Update(ctx, "orders", state.Source{ID: "orders"}, 0, func(c *state.Cursor) {
		c.Slices = map[string]state.Bookmark{"shop=a": {Value: "4711", Updated: time.Unix(1_800_000_000, 0)}, "shop=b": {Error: "HTTP 403"}}
	}))
	r.get("/job", "orders").want(http.StatusOK, "Cursors", "shop=b", "start", "HTTP 403", "shop=a", "4711")

	awstest.Require(t, r.control.Cursors().SetSlice(ctx, "orders", "shop=a", "12345", time.Unix(1_800_000_000, 0)))
	r.get("/job", "orders").want(http.StatusOK, "shop=a", "12345")
}
