package scheduling_test

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/feature/dynamodb/attributevalue"

	"ferry/localstack/must"
	"ferry/shared/run"
)

// The sample is a table as version 1 left it, in the middle of its work. It must never be rewritten.
func TestATableOfVersion1CarriesOn(t *testing.T) {
	f := onKumo(t)
	var items []json.RawMessage
	f.check(json.Unmarshal(must.Get(os.ReadFile("testdata/version1.json")), &items))
	for _, item := range items {
		f.put(must.Get(attributevalue.UnmarshalMapJSON(item)), nil)
	}
	f.goTo(at(2).Add(time.Second))

	load := must.Get(f.Job(f.ctx, owner, "load"))
	f.Equal("the plan", []any{load.Schedule.Cron, load.Policy.RetryDelay, load.Next.UTC(), load.Publishes}, []any{"0 * * * *", time.Minute, at(3), "ids"})
	f.Equal("its text", string(must.Get(f.Definition(f.ctx, owner, "load", load.Definition))), `{"name":"load"}`)
	f.Equal("the notice owed", f.deliver(scheduled("load", 1))[0].Notice.Error, errLoad.Error())
	free, _ := must.Get(f.Capacity(f.ctx)).Free()
	f.Equal("free slots", free, 4)

	f.clock.Advance(run.LeaseTime)
	c := f.claim(scheduled("load", 2))
	f.Equal("the interrupted run", []any{c.Fence, c.Result, string(c.Checkpoint)}, []any{int64(2), pages(3), "page 3"})
	c.end(nil)
	f.drain()
	f.Equal("the run that waited", f.history("sum"), []string{"2 succeeded"})
	f.Equal("the runs after it", f.history("report"), []string{"-2 succeeded", "-1 succeeded", "2 succeeded"})
	f.Equal("the backfill", must.Get(f.Backfills(f.ctx, owner, "load"))[0].State, run.Succeeded)
}
