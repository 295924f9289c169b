package store

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"ferry/shared/base/clock"
	"ferry/shared/base/collect"
	"ferry/shared/run"
)

// Follower is a job that runs after another, or a run that waits for that one's runs with cyctimes in a range.
type Follower struct {
	run.Key `json:"-"`
	From    time.Time `json:"from,omitzero"`
	To      time.Time `json:"to"`

	item item
}

// AddFollower records that a run waits for the upstream runs that an obstacle names.
func (s *Store) AddFollower(ctx context.Context, r *run.Run, o run.Obstacle) error {
	it := newItem(address{jobPartition(r.Owner, o.Upstream), followerPrefix + r.ID}, Follower{From: o.From, To: o.To})
	keep := clock.Latest(s.Now(), r.Next).Add(s.history)
	return s.Commit(ctx, Write{item: it.expiring(keep), ifRev: anyRev})
}

// RemoveFollower forgets a waiting run, unless it has asked again since it was read.
func (s *Store) RemoveFollower(ctx context.Context, f Follower) error {
	if err := s.Commit(ctx, removal(f.item.address, f.item.Rev)); !errors.Is(err, ErrConflict) {
		return err
	}
	return nil
}

// Followers yields those of key's job. It goes on after one that cannot be read.
func (s *Store) Followers(ctx context.Context, key run.Key) iter.Seq2[Follower, error] {
	return mapItems(ctx, s, prefixed(byKey, jobPartition(key.Owner, key.Job()), followerPrefix), func(it item) (f Follower, err error) {
		f = Follower{Key: run.Key{Owner: key.Owner, ID: strings.TrimPrefix(it.SK, followerPrefix)}, item: it}
		if !f.IsJob() {
			err = it.unmarshal(&f)
		}
		return f, err
	})
}

// Publishers yields the names of the jobs that publish a parameter set.
func (s *Store) Publishers(ctx context.Context, owner, set string) iter.Seq2[string, error] {
	return mapItems(ctx, s, keyRange{index: byKey, partition: setPartition(owner, set)}, func(it item) (string, error) { return it.SK, nil })
}

// links returns the items by which other jobs find this one.
func links(p *run.DeployedJob) []address {
	if p == nil {
		return nil
	}
	var list []address
	for _, upstream := range collect.Distinct(p.Policy.After) {
		list = append(list, address{jobPartition(p.Owner, upstream), followerPrefix + p.ID})
	}
	if p.Publishes != "" {
		list = append(list, address{setPartition(p.Owner, p.Publishes), p.ID})
	}
	return list
}

func relink(old, p *run.DeployedJob) []Write {
	var writes []Write
	wanted := links(p)
	for _, at := range wanted {
		writes = append(writes, Write{item: newItem(at, nil), ifRev: anyRev})
	}
	for _, at := range links(old) {
		if !slices.Contains(wanted, at) {
			writes = append(writes, removal(at, anyRev))
		}
	}
	return writes
}
