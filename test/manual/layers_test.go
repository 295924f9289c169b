package manual_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"ferry/localstack/must"
)

// folders returns the folders of the architecture guide's table, from the top.
func folders() (names []string) {
	_, table, _ := strings.Cut(prose(root+"/docs/architecture.md"), "| Folder |")
	table, _, _ = strings.Cut(table, "\n\n")
	for line := range strings.Lines(table) {
		if name := code.FindString(line); name != "" {
			names = append(names, strings.Trim(name, "`"))
		}
	}
	return names
}

// folderOf returns the folder of shared that holds a package.
func folderOf(path string) (folder string, inShared bool) {
	path, inShared = strings.CutPrefix(path, "ferry/shared/")
	folder, _, _ = strings.Cut(path, "/")
	return folder, inShared
}

func TestImportsGoDownTheFolders(t *testing.T) {
	list := exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "ferry/cmd/...", "ferry/functions/...")
	order := folders()
	for line := range strings.Lines(string(must.Get(list.Output()))) {
		paths := strings.Fields(line)
		name := paths[0]
		if strings.HasPrefix(name, "ferry/localstack/") {
			t.Errorf("the product imports %s", name)
		}
		folder, inShared := folderOf(name)
		if !inShared {
			continue
		}
		if !slices.Contains(order, folder) {
			t.Errorf("architecture.md does not list the folder of %s", name)
		}
		for _, imported := range paths[1:] {
			if other, ok := folderOf(imported); ok && slices.Index(order, other) < slices.Index(order, folder) {
				t.Errorf("%s imports %s, from a folder above it", name, imported)
			}
		}
	}
}
