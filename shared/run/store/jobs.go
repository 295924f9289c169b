package store

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"ferry/shared/base/fault"
	"ferry/shared/run"
)

const (
	maxDefinition     = 350 << 10 // Compressed, to fit an item.
	maxDefinitionText = 64 << 20
	maxAfter          = 40 // Both the old and the new links must fit a transaction.
)

// SaveJob stores a job and its text in place of any of that name. It first calls prepare with the job that is
// replaced, which is nil if there is none or it is damaged, and commits the writes that prepare returns as well.
func (s *Store) SaveJob(ctx context.Context, p *run.DeployedJob, text []byte, prepare func(old *run.DeployedJob, damaged bool) ([]Write, error)) error {
	if len(p.Policy.After) > maxAfter {
		return fault.Invalidf("%s runs after %d jobs: the limit is %d", p.ID, len(p.Policy.After), maxAfter)
	}
	definition, err := definitionItem(p, text)
	if err != nil {
		return err
	}
	return RetryConflicts(ctx, func() error {
		old, it, err := load[run.DeployedJob](ctx, s, p.Key)
		if err != nil && !isDamaged(err) && !errors.Is(err, ErrNotFound) {
			return err
		}
		others, err := prepare(old, isDamaged(err))
		if err != nil {
			return err
		}
		writes := []Write{{item: encode(s, p), ifRev: it.Rev}, {item: definition, ifRev: anyRev}}
		return s.Commit(ctx, slices.Concat(writes, relink(old, p), others)...)
	})
}

// isDamaged reports whether err is of an unreadable item that may be replaced, unlike a later release's.
func isDamaged(err error) bool {
	unreadable, ok := errors.AsType[*UnreadableError](err)
	return ok && !unreadable.Newer
}

// DeleteJob stops a job from getting new runs and has its rules removed. The runs that it has are left alone.
func (s *Store) DeleteJob(ctx context.Context, owner, name string) error {
	key := run.Key{Owner: owner, ID: name}
	return RetryConflicts(ctx, func() error {
		old, it, err := load[run.DeployedJob](ctx, s, key)
		if err != nil && !isDamaged(err) {
			return err
		}
		now := s.Now()
		gone := &run.DeployedJob{Key: key, Deleted: true, Updated: now, Rules: run.Rules{Due: now}}
		if old != nil {
			if old.Deleted {
				return NotFound(key)
			}
			gone.Last = old.Last
		}
		_, version, err := s.NextVersion(ctx, key, old)
		if err != nil {
			return err
		}
		return s.Commit(ctx, slices.Concat([]Write{{item: encode(s, gone), ifRev: it.Rev}}, relink(old, nil), version)...)
	})
}

// SyncRules has install bring a job's rules in line with it, and records the outcome. If the job is
// edited meanwhile, install is called again. A deleted job is forgotten once install leaves nothing due.
func (s *Store) SyncRules(ctx context.Context, key run.Key, install func(*run.DeployedJob) run.Rules) error {
	touched := false
	return RetryConflicts(ctx, func() error {
		p, it, err := load[run.DeployedJob](ctx, s, key)
		if errors.Is(err, ErrNotFound) {
			if touched {
				install(&run.DeployedJob{Key: key, Deleted: true})
			}
			return nil
		}
		if err != nil || !touched && !p.RulesDue(s.Now()) {
			return err
		}
		touched = true
		if p.Rules = install(p); p.Deleted && p.Rules.Due.IsZero() {
			return s.Commit(ctx, removal(it.address, it.Rev))
		}
		return s.Commit(ctx, Write{item: encode(s, p), ifRev: it.Rev})
	})
}

// Job returns a job, or ErrNotFound.
func (s *Store) Job(ctx context.Context, owner, name string) (*run.DeployedJob, error) {
	p, _, err := load[run.DeployedJob](ctx, s, run.Key{Owner: owner, ID: name})
	if err == nil && p.Deleted {
		return nil, NotFound(p.Key)
	}
	return p, err
}

// Jobs returns an owner's jobs by name, those that cannot be read among them.
func (s *Store) Jobs(ctx context.Context, owner string) ([]*run.DeployedJob, error) {
	var jobs []*run.DeployedJob
	for it, err := range s.query(ctx, keyRange{index: byKey, partition: jobsPartition(owner)}) {
		if err != nil {
			return nil, fmt.Errorf("list jobs: %w", err)
		}
		if p, err := decode[run.DeployedJob](it); err != nil {
			jobs = append(jobs, &run.DeployedJob{Key: it.key(), Unreadable: err.Error()})
		} else if !p.Deleted {
			jobs = append(jobs, p)
		}
	}
	return jobs, nil
}

func definitionItem(p *run.DeployedJob, text []byte) (item, error) {
	packed := compress(text)
	if len(packed) > maxDefinition {
		return item{}, fault.Invalidf("%s is too large to deploy: it compresses to %d KB and the limit is %d KB", p.ID, len(packed)>>10, maxDefinition>>10)
	}
	it := newItem(address{jobPartition(p.Owner, p.ID), definitionPrefix + p.Definition}, nil)
	it.Text = packed
	return it, nil
}

// Definition returns a stored text of a job, for jobfile.Parse. It outlives edits and the job's deletion.
func (s *Store) Definition(ctx context.Context, owner, name, id string) ([]byte, error) {
	it, err := s.get(ctx, address{jobPartition(owner, name), definitionPrefix + id})
	if err != nil {
		return nil, fmt.Errorf("read the definition of %s: %w", name, err)
	}
	if it.Rev == "" {
		return nil, fault.Permanent(fmt.Errorf("definition %s of %s: %w", id, name, ErrNotFound))
	}
	return it.definition()
}

// Definitions yields the stored texts of a job, in no order. One that cannot be read comes with a permanent error.
func (s *Store) Definitions(ctx context.Context, owner, name string) iter.Seq2[[]byte, error] {
	return mapItems(ctx, s, prefixed(byKey, jobPartition(owner, name), definitionPrefix), item.definition)
}

func (it item) definition() ([]byte, error) {
	if err := it.checkVersion(); err != nil {
		return nil, fault.Permanent(err)
	}
	text, err := decompress(it.Text)
	if err == nil && definitionPrefix+run.DefinitionID(text) != it.SK {
		err = errors.New("its text has been changed: apply the job again")
	}
	if err != nil {
		return nil, fault.Permanent(it.unreadable(err))
	}
	return text, nil
}
