// Package blob stores bytes by key, in a directory or in S3.
package blob

import (
	"context"
	"errors"
)

// Store holds objects whose keys are slash-separated paths.
type Store interface {
	// Get returns an object and its version, or ErrNotFound.
	Get(ctx context.Context, key string) (data []byte, version string, err error)

	// Put stores an object whole or not at all.
	Put(ctx context.Context, key string, data []byte) error

	// PutIf is Put only while the object is at version, "" meaning absent. Otherwise it returns ErrChanged.
	PutIf(ctx context.Context, key string, data []byte, version string) error

	// List returns the keys that start with prefix, sorted.
	List(ctx context.Context, prefix string) ([]string, error)

	// Delete removes those of some objects that exist. They are of one folder.
	Delete(ctx context.Context, keys ...string) error
}

// The outcomes that callers branch on.
var (
	ErrNotFound = errors.New("no such object")
	ErrChanged  = errors.New("the object has changed")
)
