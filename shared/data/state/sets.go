// Package state is what jobs remember from one run to the next: parameter sets, cursors and the shape of their records.
package state

import (
	"context"
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"
	"time"

	"ferry/shared/base/blob"
	"ferry/shared/base/fault"
	"ferry/shared/data/dirty"
)

const (
	stampLayout = "20060102T150405.000"

	// keepVersions is how long a replaced version waits for the consumers that started on it.
	keepVersions = 7 * 24 * time.Hour
)

// Sets holds the parameter sets through which one job's records drive another's requests.
type Sets struct {
	files blob.Store
	codec *dirty.Codec
	now   func() time.Time

	cyctime time.Time // Set by For.
}

// NewSets returns the sets in an owner's place.
func NewSets(files blob.Store, now func() time.Time) *Sets {
	return &Sets{files: files, codec: &dirty.Codec{Files: files}, now: now}
}

// For returns the sets as a run with this cyctime reads them. Where a set lists the records of one time, that run gets
// the version for its own time if there is one, and not that of whichever run published last.
func (s *Sets) For(cyctime time.Time) *Sets { return &Sets{s.files, s.codec, s.now, cyctime} }

// Set is one version of a parameter set. Until it is published it is a draft that travels in its run's checkpoint.
type Set struct {
	blob.Versioned
	Name    string    `json:"name"`
	Version string    `json:"version"` // The time its run began, then the load's id.
	Columns []string  `json:"columns"`
	Len     int64     `json:"len"`
	Parts   blob.Log  `json:"parts"`
	Expires time.Time `json:"expires,omitzero"`

	Source  string `json:"source,omitempty"`  // Identifies the request of a job that adds to its set.
	Partial bool   `json:"partial,omitempty"` // It lacks the records of a slice that was skipped.

	Cyctime time.Time `json:"cyctime,omitzero"` // Of its run, if a run for another time would list other records.

	// FullRead is the version in which a job that adds to its set last read everything, and so dropped the records that are gone.
	FullRead string `json:"fullRead,omitempty"`

	// Sealed says that its parts are encrypted, since a row may hold a credential. Those of format 1 are not.
	Sealed bool `json:"sealed,omitempty"`

	codec *dirty.Codec // Set when it is opened.
}

// Append stores lines of rows as a draft's next part, and returns the parts that include it.
func (s *Set) Append(ctx context.Context, codec *dirty.Codec, fence int64, rows []byte) (blob.Log, error) {
	return s.Parts.Append(ctx, s.partStore(codec), fence, rows)
}

func (s *Set) partStore(codec *dirty.Codec) blob.Store {
	if s.Sealed {
		return sealedStore{codec.Files, codec}
	}
	return codec.Files
}

// sealedStore encrypts what Put stores, and decrypts what Get returns.
type sealedStore struct {
	blob.Store
	codec *dirty.Codec
}

func (s sealedStore) Put(ctx context.Context, key string, data []byte) error {
	sealed, err := s.codec.Seal(ctx, data)
	if err != nil {
		return err
	}
	return s.Store.Put(ctx, key, sealed)
}

func (s sealedStore) Get(ctx context.Context, key string) (data []byte, version string, err error) {
	if data, version, err = s.Store.Get(ctx, key); err == nil {
		data, err = s.codec.Open(ctx, data)
	}
	return data, version, err
}

// Draft returns an empty version of a set.
func (s *Sets) Draft(name, loadID string, columns []string) Set {
	version := s.now().UTC().Format(stampLayout) + "-" + blob.Segment(loadID)
	return Set{Name: name, Version: version, Columns: columns, Sealed: true, Parts: blob.Log{Prefix: setFolder(name) + version + "/"}}
}

func setFolder(name string) string { return "state/sets/" + blob.Segment(name) + "/" }

func manifestKey(name, version string) string {
	if version == "" {
		return setFolder(name) + "current.json"
	}
	return setFolder(name) + version + "/set.json"
}

// DroppedFolder has a note of each version for one cyctime that was deleted, so that a late run for that time does not take another.
const DroppedFolder = "state/dropped/"

func droppedKey(name, timed string) string { return DroppedFolder + blob.Segment(name) + timed }

const timedPrefix = "/for-"

// timedName is the name of a copy of a version's manifest, by which a listing finds the version of a cyctime.
func timedName(cyctime time.Time) string {
	return timedPrefix + cyctime.UTC().Format("20060102T150405") + ".json"
}

func began(version string) string {
	stamp, _, _ := strings.Cut(version, "-")
	return stamp
}

// Publish makes a draft the current version, unless a run that began later has published. It is repeatable.
func (s *Sets) Publish(ctx context.Context, set Set, ttl time.Duration) error {
	if ttl > 0 {
		set.Expires = s.now().Add(ttl)
	}
	if err := blob.Save(ctx, s.files, manifestKey(set.Name, set.Version), set); err != nil {
		return err
	}
	if !set.Cyctime.IsZero() {
		if err := blob.Save(ctx, s.files, setFolder(set.Name)+set.Version+timedName(set.Cyctime), set); err != nil {
			return err
		}
	}
	var replaced string
	err := blob.Update(ctx, s.files, manifestKey(set.Name, ""), func(current *Set) (bool, error) {
		replaced = ""
		if current.Version == set.Version || began(current.Version) > began(set.Version) {
			return false, nil
		}
		replaced, *current = current.Version, set
		return true, nil
	})
	if err != nil || replaced == "" {
		return err
	}
	return s.dropOld(ctx, set, replaced)
}

// dropOld deletes versions and abandoned drafts that are old, and older than the one just replaced.
func (s *Sets) dropOld(ctx context.Context, set Set, replaced string) error {
	cutoff := min(s.now().Add(-keepVersions).UTC().Format(stampLayout), began(replaced))
	keys, err := s.files.List(ctx, setFolder(set.Name))
	if err != nil {
		return err
	}
	for _, key := range keys {
		version, _, inVersion := strings.Cut(strings.TrimPrefix(key, setFolder(set.Name)), "/")
		if !inVersion || began(version) >= cutoff {
			continue
		}
		if name := "/" + path.Base(key); strings.HasPrefix(name, timedPrefix) {
			if err := blob.Save(ctx, s.files, droppedKey(set.Name, name), Set{Name: set.Name, Version: version}); err != nil {
				return err
			}
		}
		if err := s.files.Delete(ctx, key); err != nil {
			return err
		}
	}
	return nil
}

// Open returns a version of a set, "" meaning the current one. Only the current one can be
// expired: a consumer finishes on the version that it started with.
func (s *Sets) Open(ctx context.Context, name, version string) (*Set, error) {
	set, err := s.Find(ctx, name, version)
	switch {
	case err != nil:
		return nil, fmt.Errorf("parameter set %q: %w", name, err)
	case set == nil && version != "":
		return nil, fault.Permanent(fmt.Errorf("the version of parameter set %q that this run started with is gone: start the run afresh", name))
	case set == nil:
		return nil, fmt.Errorf("parameter set %q does not exist: first run the job whose redisParamsConfig has that paramsKey", name)
	case version == "" && !set.Expires.IsZero() && !s.now().Before(set.Expires):
		return nil, fmt.Errorf("parameter set %q expired at %s: run the job that stores it again, or raise its ttlTime",
			name, set.Expires.Format(time.RFC3339))
	case version == "" && !set.Cyctime.IsZero() && !s.cyctime.IsZero() && timedName(set.Cyctime) != timedName(s.cyctime):
		return s.openTimed(ctx, set)
	}
	return set, nil
}

// openTimed returns the latest version for the reader's cyctime, or the current one if there never was any.
func (s *Sets) openTimed(ctx context.Context, current *Set) (*Set, error) {
	keys, err := s.files.List(ctx, setFolder(current.Name))
	if err != nil {
		return nil, fmt.Errorf("parameter set %q: %w", current.Name, err)
	}
	keys = slices.DeleteFunc(keys, func(key string) bool { return !strings.HasSuffix(key, timedName(s.cyctime)) })
	if len(keys) > 0 {
		return s.Open(ctx, current.Name, path.Base(path.Dir(slices.Max(keys))))
	}
	switch dropped, err := blob.Load(ctx, s.files, droppedKey(current.Name, timedName(s.cyctime)), new(Set)); {
	case err != nil:
		return nil, fmt.Errorf("parameter set %q: %w", current.Name, err)
	case dropped != "":
		return nil, fault.Permanent(fmt.Errorf("parameter set %q for %s is gone, since one is kept for seven days: first run the job that stores it with --at %[2]s",
			current.Name, s.cyctime.Format(time.RFC3339)))
	}
	return current, nil
}

// Rows yields the rows of an opened set as JSON objects, after skipping from of them.
func (s *Set) Rows(ctx context.Context, from int64) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		skip := from
		for row, err := range s.Parts.Lines(ctx, s.partStore(s.codec)) {
			if err != nil {
				yield("", fmt.Errorf("parameter set %q: %w", s.Name, err))
				return
			}
			if skip--; skip < 0 && !yield(row, nil) {
				return
			}
		}
	}
}
