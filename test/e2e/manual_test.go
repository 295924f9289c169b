package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/spf13/pflag"

	"ferry/localstack/emulator"
	"ferry/localstack/must"
	"ferry/localstack/stack"
)

// firstExample returns the words of each command in a page's first shell block.
func firstExample(page string) (commands [][]string) {
	_, block, _ := strings.Cut(string(must.Get(os.ReadFile("../../docs/"+page))), "```sh\n")
	block, _, _ = strings.Cut(block, "```")
	for line := range strings.Lines(block) {
		command, _, _ := strings.Cut(line, "#")
		commands = append(commands, strings.Fields(command))
	}
	return commands
}

// The local stack stands in for sam deploy: it makes the template's resources, with the guide's parameters and
// the stack name of a release's samconfig.toml. The other lines run as they are written.
func TestTheDeployGuide(t *testing.T) {
	commands := firstExample("deploy.md")
	sam := pflag.NewFlagSet("sam", pflag.ContinueOnError)
	region, overrides := sam.String("region", "", ""), sam.StringToString("parameter-overrides", nil, "")
	if must.Do(t, sam.Parse(commands[0])); !slices.Equal(sam.Args(), []string{"sam", "deploy"}) {
		t.Fatalf("the guide starts with %v", commands[0])
	}
	name := regexp.MustCompile(`stack_name = "(.*)"`).FindSubmatch(must.Get(os.ReadFile("../../infra/sam/release.toml")))[1]
	f := setup(t, 250, stack.Options{Options: emulator.Options{Stack: string(name), Parameters: *overrides}})
	f.ConfirmSubscription()
	f.Env = slices.DeleteFunc(slices.Clone(f.Env), func(v string) bool {
		return strings.HasPrefix(v, "FERRY_STACK=") || strings.HasPrefix(v, "AWS_REGION=")
	})
	must.Do(t, os.Mkdir(filepath.Join(f.Dir, "jobs"), 0o700))
	f.Write("jobs/devices.json", f.job(daily))

	var said string
	for _, command := range commands[1:] {
		switch command[0] {
		case "export":
			f.Env = append(f.Env, command[1:]...)
		case "./ferry":
			said += f.Ferry(command[1:]...)
		default:
			t.Fatalf("this test cannot run %v", command)
		}
	}
	if !slices.Contains(f.Env, "AWS_REGION="+*region) {
		t.Errorf("ferry does not look in %s, where the stack is", *region)
	}
	contains(t, said, "ok      alerts")
	f.loaded(f.finish())
}

func TestTheTroubleshootingGuide(t *testing.T) {
	f := setup(t, 250, stack.Options{})
	var repaired atomic.Bool
	api := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if repaired.Load() || r.FormValue("page") == "1" {
			f.api.ServeHTTP(out, r)
		} else {
			http.Error(out, "the plan has expired", http.StatusForbidden)
		}
	}))
	t.Cleanup(api.Close)
	f.url = api.URL
	f.Apply("orders", f.job(daily+`"retries": 0,`))
	f.finish()
	repaired.Store(true)

	commands := firstExample("troubleshooting.md")
	for i, want := range []string{"failing", "HTTP 403", "orders@"} {
		contains(t, f.Ferry(commands[i][1:]...), want)
	}
	f.loaded(f.runs("default")[0])
}
