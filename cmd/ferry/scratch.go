package main

import (
	"os"
	"slices"
	"strings"

	"ferry/shared/base/blob"
)

// withScratch gives do a state directory that is removed afterwards.
func withScratch(do func(blob.Store) error) error {
	dir, err := os.MkdirTemp("", "ferry-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	return do(blob.NewDir(dir))
}

// scratchState returns a state directory of which only some folders are the real ones, such as that of the tokens.
func (a *app) scratchState(scratch blob.Store, realFolders ...string) blob.Route {
	return func(key string) (blob.Store, string) {
		if slices.ContainsFunc(realFolders, func(folder string) bool { return strings.HasPrefix(key, folder) }) {
			return a.state(), ""
		}
		return scratch, ""
	}
}
