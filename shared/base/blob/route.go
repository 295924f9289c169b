package blob

import (
	"context"
	"strings"

	"ferry/shared/base/collect"
)

// Route is a Store made of others. For a key, it returns the one that has the object, and what stands before the key there.
type Route func(key string) (store Store, prefix string)

// Sub returns the part of store under a folder.
func Sub(store Store, folder string) Store {
	return Route(func(string) (Store, string) { return store, strings.TrimSuffix(folder, "/") + "/" })
}

// Get implements Store.
func (r Route) Get(ctx context.Context, key string) ([]byte, string, error) {
	store, prefix := r(key)
	return store.Get(ctx, prefix+key)
}

// Put implements Store.
func (r Route) Put(ctx context.Context, key string, data []byte) error {
	store, prefix := r(key)
	return store.Put(ctx, prefix+key, data)
}

// PutIf implements Store.
func (r Route) PutIf(ctx context.Context, key string, data []byte, version string) error {
	store, prefix := r(key)
	return store.PutIf(ctx, prefix+key, data, version)
}

// List implements Store.
func (r Route) List(ctx context.Context, start string) ([]string, error) {
	store, prefix := r(start)
	keys, err := store.List(ctx, prefix+start)
	for i := range keys {
		keys[i] = strings.TrimPrefix(keys[i], prefix)
	}
	return keys, err
}

// Delete implements Store.
func (r Route) Delete(ctx context.Context, keys ...string) error {
	if len(keys) == 0 {
		return nil
	}
	store, prefix := r(keys[0])
	return store.Delete(ctx, collect.Map(keys, func(key string) string { return prefix + key })...)
}
