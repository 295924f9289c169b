package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/feature/dynamodb/attributevalue"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"ferry/localstack/must"
	"ferry/shared/base/blob"
	"ferry/shared/base/clock/clocktest"
	"ferry/shared/data/dirty"
	"ferry/shared/run"
	"ferry/shared/run/scheduling"
	"ferry/shared/run/store"
)

func (f *fixture) files() blob.Store { return f.deployment.Files(f.account.Config, "ads") }

func (f *fixture) putFiles(keys ...string) {
	for _, key := range keys {
		must.Do(f.t, f.files().Put(f.t.Context(), key, []byte("{}")))
	}
}

func (f *fixture) putSecrets(names ...string) {
	for _, name := range names {
		must.Do(f.t, f.deployment.PutSecret(f.t.Context(), f.account.Config, "ads", name, "value"))
	}
}

// stored returns the owner's files and secrets, sorted.
func (f *fixture) stored() []string {
	all := must.Get(f.files().List(f.t.Context(), ""))
	for _, s := range must.Get(f.deployment.ListSecrets(f.t.Context(), f.account.Config, "ads")) {
		all = append(all, s.Name)
	}
	return slices.Sorted(slices.Values(all))
}

// outliveHistory goes by the real clock too, by which the emulator dates files and secrets.
func (f *fixture) outliveHistory() {
	f.clock.Advance(max(0, time.Since(f.clock.Now())) + f.deployment.History() + time.Hour)
}

func sqlWith(secret string) string {
	return fmt.Sprintf(`"sql": {"jdbcUrl": "jdbc:mysql://db/shop", "username": "u", "password": "${secret:%s}", "statements": ["SELECT 1"]}`, secret)
}

func TestCleanupDeletesOnlyWhatIsOldAndUnused(t *testing.T) {
	f := newFixture(t)
	ctx := t.Context()
	const ofRun, ofParam, current, ofDeleted = "jobs/a/sql-password.aaaaaaaaaa", "jobs/param.generated-bbbbbbbbbb",
		"jobs/current.generated-cccccccccc", "jobs/deleted.generated-dddddddddd"
	f.apply("a", sqlWith(ofRun))
	waiting := must.Get(f.root.Trigger(ctx, "ads", "a", run.Request{Params: map[string]string{"token": "${secret:" + ofParam + "}"}}))
	must.Do(t, f.root.DeleteJob(ctx, "ads", "a"))
	f.apply("b", sqlWith(current))
	f.apply("c", sqlWith(ofDeleted))
	deleted := must.Get(f.root.Job(ctx, "ads", "c"))
	must.Do(t, f.root.DeleteJob(ctx, "ads", "c"))

	f.putFiles("logs/"+waiting.ID+"/1.log", dirty.NewLog("some/folder", "a", waiting.LoadID).Key(0),
		"state/journals/a/"+waiting.LoadID+"/1.jsonl", "state/cursors/c.json", "state/sets/s/current.json", "private/dirty-key.json")
	must.Do(t, f.files().Put(ctx, "private/tokens/rotating.json", []byte(`{"token": "t", "refresh": "the only one"}`)))
	f.putSecrets(ofRun, ofParam, current, "named", "jobs/named", "jobs/db.production", "jobs/shop/db.production")
	inUse := f.stored()
	f.putFiles("logs/a@20260101T000000Z/1.log", "logs/订单 1@20260101T000000Z-ab/1.log", dirty.NewLog("", "a", "gone").Key(0), "private/tokens/cached.json",
		"state/journals/a/gone/1.jsonl", "state/dropped/s/for-20260101T000000.json")
	f.putSecrets(ofDeleted, "jobs/unused.generated-eeeeeeeeee")
	all := f.stored()

	must.Do(t, f.clean(ctx))
	f.Equal("while everything is young", f.stored(), all)
	f.outliveHistory()
	must.Do(t, f.clean(ctx))
	f.Equal("once it is old", f.stored(), inUse)
	must.Get(f.root.Definition(ctx, "ads", "a", waiting.Definition))
	if _, err := f.root.Definition(ctx, "ads", "c", deleted.Definition); err == nil {
		t.Error("the text of a deleted job with no runs is still there")
	}
}

func TestCleanupKeepsWhatACheckpointMayNameWhileARunCanResume(t *testing.T) {
	f := newFixture(t)
	// The run is created before its files are, whatever the real date.
	f.root = scheduling.Of(f.account.Config, f.deployment, clocktest.New(time.Unix(1e9, 0)))
	key := f.trigger(syncJob)
	f.putFiles("private/kept/link.json", "state/keys/a/2027-03-01-load/1.jsonl")
	f.outliveHistory()
	must.Do(t, f.clean(t.Context()))
	f.Equal("files of an unfinished run", len(f.stored()), 2)

	_, when, _ := strings.Cut(key.ID, "@")
	must.Get(dynamodb.NewFromConfig(f.account.Config).DeleteItem(t.Context(), &dynamodb.DeleteItemInput{
		TableName: &f.deployment.Table, Key: itemKey("ads#job#a", "run#"+when),
	}))
	must.Do(t, f.clean(t.Context()))
	f.Equal("files once the run has expired", len(f.stored()), 0)
}

func itemKey(pk, sk string) map[string]types.AttributeValue {
	return map[string]types.AttributeValue{"pk": &types.AttributeValueMemberS{Value: pk}, "sk": &types.AttributeValueMemberS{Value: sk}}
}

func TestCleanupLeavesAnOwnerWithAnUnreadableItemAlone(t *testing.T) {
	f := newFixture(t)
	item := itemKey("ads#job#a", "run#20270101T000000Z")
	item["version"] = &types.AttributeValueMemberN{Value: "999"}
	must.Get(dynamodb.NewFromConfig(f.account.Config).PutItem(t.Context(), &dynamodb.PutItemInput{TableName: &f.deployment.Table, Item: item}))
	f.putFiles("logs/a@20270101T000000Z/1.log")
	f.putSecrets("jobs/unknown.generated-aaaaaaaaaa")
	f.outliveHistory()
	must.Do(t, f.clean(t.Context()))
	f.Equal("what is left", len(f.stored()), 2)
}

func TestCleanupKeepsTheVersionsThatCanBeRolledBackToAndTheirSecrets(t *testing.T) {
	f := newFixture(t)
	var secrets []string
	for i := range store.KeptVersions + 2 {
		secrets = append(secrets, fmt.Sprintf("jobs/v%03d.generated-aaaaaaaaaa", i))
		f.apply("a", sqlWith(secrets[i]))
	}
	f.putSecrets(secrets...)
	f.outliveHistory()
	must.Do(t, f.clean(t.Context()))
	f.Equal("secrets", f.stored(), secrets[2:])
	versions := must.Get(f.root.Versions(t.Context(), run.Key{Owner: "ads", ID: "a"}, store.KeptVersions))
	f.Equal("versions", len(versions), store.KeptVersions)
	for _, v := range versions {
		must.Get(f.root.Definition(t.Context(), "ads", "a", v.Definition))
	}
}

func TestCleanupKeepsTheCredentialsOfAnEventWhileItsRunCanBeRetried(t *testing.T) {
	f := newFixture(t)
	f.apply("a", sqlWith("named"))
	r := must.Get(f.root.Trigger(t.Context(), "ads", "a", run.Request{Trigger: run.ByEvent, Hidden: "a/used"}))
	must.Get(store.Update(t.Context(), f.root.Store, r.Key, func(r *run.Run) error { r.State = run.Succeeded; return nil }))
	f.putFiles(run.EventFolder+"a/used", run.EventFolder+"a/expired")
	f.outliveHistory()
	must.Do(t, f.clean(t.Context()))
	f.Equal("files", f.stored(), []string{run.EventFolder + "a/used"})
}

func TestCleanupKeepsAllThatTheFirstReleaseStoredAndStillUses(t *testing.T) {
	f := newFixture(t)
	ctx, cfg := t.Context(), f.account.Config
	var saved struct {
		Items               []json.RawMessage
		Objects, Parameters map[string]string
	}
	text := strings.NewReplacer(`"default`, `"ads`, "/ferry/format1/owners/default/", "").Replace(string(must.Get(os.ReadFile("../../test/upgrade/testdata/format1.json"))))
	must.Do(t, json.Unmarshal([]byte(text), &saved))
	for _, item := range saved.Items {
		must.Get(dynamodb.NewFromConfig(cfg).PutItem(ctx, &dynamodb.PutItemInput{TableName: &f.deployment.Table, Item: must.Get(attributevalue.UnmarshalMapJSON(item))}))
	}
	for key := range saved.Objects {
		f.putFiles(strings.TrimPrefix(key, "ads/"))
	}
	f.putSecrets(slices.Collect(maps.Keys(saved.Parameters))...)
	inUse := f.stored()
	f.putFiles("dirty/pages/gone/000000-1.jsonl", "logs/pages@20260101T000000Z/000000001-000000.log")
	f.putSecrets("jobs/pages/writer-password.aaaaaaaaaa")

	f.outliveHistory()
	must.Do(t, f.clean(ctx))
	f.Equal("what is left", f.stored(), inUse)
	jobs := must.Get(f.root.Jobs(ctx, "ads"))
	f.Equal("jobs", len(jobs), len(saved.Parameters))
	for _, p := range jobs {
		must.Get(f.root.Definition(ctx, "ads", p.ID, p.Definition))
	}
}
