// Package nodetest runs servers made with npm packages, to test against code that is not ours.
package nodetest

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"ferry/localstack/install"
	"ferry/localstack/must"
)

// Start runs a script that can require npmPackage, given as name@version, and returns its server's URL.
// The script prints the loopback port that it listens on, and ends when its input does.
func Start(t *testing.T, npmPackage, script string, args ...string) string {
	t.Helper()
	for _, program := range []string{"node", "npm"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("%s is not installed", program)
		}
	}
	dir, err := install.Once(t.Context(), "node-"+npmPackage, func(dir string) error {
		return install.Run(exec.CommandContext(t.Context(), "npm", "install", "--prefix", dir,
			"--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", npmPackage))
	})
	must.Do(t, err)
	node := exec.CommandContext(t.Context(), "node", append([]string{script}, args...)...)
	node.Env, node.Stderr = append(os.Environ(), "NODE_PATH="+filepath.Join(dir, "node_modules")), os.Stderr
	must.Get(node.StdinPipe())
	output := must.Get(node.StdoutPipe())
	must.Do(t, node.Start())
	t.Cleanup(func() { _ = node.Wait() }) // The test's context has killed it.
	port, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		t.Fatalf("the server did not start: %v", err)
	}
	return "http://127.0.0.1:" + strings.TrimSpace(port)
}
