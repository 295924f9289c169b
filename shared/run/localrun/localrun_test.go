package localrun_test

import (
	"errors"
	"testing"

	"ferry/localstack/must"
	"ferry/shared/base/blob"
	"ferry/shared/base/fault"
	"ferry/shared/run/localrun"
)

func TestATakeoverFencesOffTheOldProcess(t *testing.T) {
	store, old := localrun.Store{Dir: blob.Dir(t.TempDir())}, &localrun.Run{Job: "a"}
	if err := errors.Join(store.Start(t.Context(), old), store.SinkClaim(old).Checkpoints.Save(t.Context(), []byte("page 2"))); err != nil {
		t.Fatal(err)
	}
	next := must.Get(store.Unfinished(t.Context(), "a"))
	if err := store.Claim(t.Context(), next); err != nil {
		t.Fatal(err)
	}
	if _, err := store.SinkClaim(old).Checkpoints.Load(t.Context()); !errors.Is(err, fault.ErrFenced) {
		t.Errorf("the old process reads its checkpoint with the error %v", err)
	}
	if got := string(must.Get(store.SinkClaim(next).Checkpoints.Load(t.Context()))); got != "page 2" {
		t.Errorf("the successor's checkpoint is %q", got)
	}
}
