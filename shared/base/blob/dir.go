package blob

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// Dir is a Store in a local directory that only its user can read. Several processes may share one.
type Dir string

// NewDir returns the store in a directory, which is made when something is first put there.
func NewDir(path string) Dir { return Dir(path) }

func (d Dir) file(key string) string {
	return filepath.Join(string(d), filepath.FromSlash(path.Clean("/"+key)))
}

// Get implements Store.
func (d Dir) Get(_ context.Context, key string) ([]byte, string, error) {
	data, err := os.ReadFile(d.file(key))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, "", fmt.Errorf("%s: %w", d.file(key), ErrNotFound)
	}
	sum := sha256.Sum256(data)
	return data, hex.EncodeToString(sum[:]), err
}

// Put implements Store.
func (d Dir) Put(_ context.Context, key string, data []byte) error {
	target := d.file(key)
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(target), ".partial-*")
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	if err = errors.Join(err, temp.Sync(), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), target)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	return nil
}

// PutIf implements Store.
func (d Dir) PutIf(ctx context.Context, key string, data []byte, version string) error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	lock := flock.New(d.file(".lock"))
	if _, err := lock.TryLockContext(ctx, time.Millisecond); err != nil {
		return fmt.Errorf("lock %s: %w", d, err)
	}
	defer lock.Close()
	_, current, err := d.Get(ctx, key)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	if current != version {
		return ErrChanged
	}
	return d.Put(ctx, key, data)
}

// List implements Store.
func (d Dir) List(_ context.Context, prefix string) ([]string, error) {
	var keys []string
	err := fs.WalkDir(os.DirFS(string(d)), path.Dir(prefix), func(key string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err == nil && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
		return err
	})
	slices.Sort(keys)
	return keys, err
}

// Delete implements Store.
func (d Dir) Delete(_ context.Context, keys ...string) error {
	for _, key := range keys {
		if err := os.Remove(d.file(key)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
