package blob

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// Log names the committed parts of an append-only series of objects.
//
// It is a value that travels in a checkpoint: an appended part counts only once the Log
// that Append returned is committed. Each part's key carries its writer's fence, so a
// runner that was taken over can neither overwrite a part nor add one.
type Log struct {
	Prefix string `json:"prefix,omitempty"`
	First  int    `json:"first,omitempty"` // Parts before this one have been consumed.
	Next   int    `json:"next,omitempty"`
	Spans  []Span `json:"spans,omitempty"`
}

// Span says that the parts from From up to the next span were written under Fence.
type Span struct {
	From  int   `json:"from"`
	Fence int64 `json:"fence"`
}

// Append stores data as the next part and returns the log that includes it.
func (l Log) Append(ctx context.Context, store Store, fence int64, data []byte) (Log, error) {
	l, key := l.Reserve(fence)
	return l, store.Put(ctx, key, data)
}

// Reserve returns the log with one more part, and the key under which the caller must store that part.
func (l Log) Reserve(fence int64) (Log, string) {
	if len(l.Spans) == 0 || l.Spans[len(l.Spans)-1].Fence != fence {
		l.Spans = append(slices.Clip(l.Spans), Span{From: l.Next, Fence: fence})
	}
	l.Next++
	return l, l.Key(l.Next - 1)
}

// Key returns the key of a part.
func (l Log) Key(part int) string {
	var fence int64
	for _, span := range l.Spans {
		if span.From <= part {
			fence = span.Fence
		}
	}
	return fmt.Sprintf("%s%06d-%d.jsonl", l.Prefix, part, fence)
}

// Keys returns the keys of the parts that have not been consumed, in order.
func (l Log) Keys() []string {
	var keys []string
	for part := l.First; part < l.Next; part++ {
		keys = append(keys, l.Key(part))
	}
	return keys
}

// Lines yields the lines of every part that has not been consumed, in order.
func (l Log) Lines(ctx context.Context, store Store) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for _, key := range l.Keys() {
			data, _, err := store.Get(ctx, key)
			if err != nil {
				yield("", err)
				return
			}
			for line := range strings.Lines(string(data)) {
				if !yield(strings.TrimSuffix(line, "\n"), nil) {
					return
				}
			}
		}
	}
}

// Prune deletes the objects that claims up to fence left under the prefix and the log does not
// name: parts that were consumed or never committed. Those claims must be unable to commit more.
func (l Log) Prune(ctx context.Context, store Store, fence int64) error {
	stored, err := store.List(ctx, l.Prefix)
	if err != nil {
		return err
	}
	return store.Delete(ctx, slices.DeleteFunc(stored, func(key string) bool {
		var part int
		var writer int64
		_, err := fmt.Sscanf(strings.TrimPrefix(key, l.Prefix), "%d-%d.jsonl", &part, &writer)
		committed := part >= l.First && part < l.Next && l.Key(part) == key
		return err != nil || writer > fence || committed
	})...)
}
