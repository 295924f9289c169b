package jobfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ferry/shared/base/fault"
	"ferry/shared/base/lazy"
)

// Find returns the given files and the job and source files under the given folders, each once. In a folder, those
// end in .json, .jsonc, .job, .yaml or .yml. Hidden files, JSON Schemas, the YAML of other tools and the shared
// settings that other files extend are left out.
func Find(paths ...string) ([]string, error) {
	var files []string
	seen := map[string]bool{}
	for _, path := range paths {
		found, err := under(path)
		if err != nil {
			return nil, fault.Invalid(err)
		}
		if len(found) == 0 {
			return nil, fault.Invalidf("%s holds no job files: they end in .json, .jsonc, .job, .yaml or .yml", path)
		}
		for _, file := range found {
			if !seen[file] {
				seen[file] = true
				files = append(files, file)
			}
		}
	}
	return files, nil
}

func under(root string) ([]string, error) {
	info, err := os.Stat(root)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return []string{filepath.Clean(root)}, nil
	}
	var files []string
	err = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		name := strings.ToLower(entry.Name())
		hidden := strings.HasPrefix(name, ".")
		switch {
		case entry.IsDir() && hidden:
			return fs.SkipDir
		case entry.IsDir(), hidden, strings.HasSuffix(name, ".schema.json"):
		case slices.Contains([]string{".json", ".jsonc", ".job"}, filepath.Ext(name)), IsYAML(name):
			files = append(files, filepath.Join(root, path))
		}
		return nil
	})
	return onlyJobFiles(files), err
}

// ferryKey matches a key that YAML for Ferry has. It is looked for in the text, so that a damaged source
// file is reported, where passing over it would let --prune delete its jobs.
var ferryKey = lazy.Regexp(`(?im)^["']?(streams?|job|sql|function|extends)["']?\s*:|\b(httpUrl|httpreader|restapireader)\b`)

// onlyJobFiles leaves out the files that are not for Ferry, and those that only hold what the others extend.
func onlyJobFiles(paths []string) []string {
	extended, foreign, hasWork := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, path := range paths {
		data, err := readLimited(path)
		text, _ := decodeText(data) // Load reports what cannot be read.
		foreign[path] = err == nil && IsYAML(path) && !ferryKey().MatchString(text)
		root := new(report).tree(path, data)
		hasWork[path] = root == nil || isJob(root) || root.member("streams") != nil
		for _, base := range root.member("extends").elements() {
			extended[pathFrom(path, base.text)] = true
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		return foreign[path] || extended[path] && !hasWork[path]
	})
}
