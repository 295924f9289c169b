package anyapi_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"ferry/localstack/must"
	"ferry/shared/base/collect"
)

func (u *user) write(name, text string) {
	u.t.Helper()
	must.Do(u.t, os.WriteFile(filepath.Join(u.dir, name), []byte(text), 0o600))
}

// newGitUser has the guide's first example as git.yaml, with more streams after it.
func newGitUser(t *testing.T, moreStreams string) (*user, *gitAPI) {
	u, g := newUser(t), newGitAPI(t)
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(must.Get(os.ReadFile("../../docs/first-source.md")))[1]
	u.write("git.yaml", strings.Replace(string(example), "https://git.example.com", g.URL, 1)+moreStreams)
	u.env = append(u.env, "GIT_TOKEN="+gitToken)
	return u, g
}

func (u *user) askedOnce(requests []string) {
	u.t.Helper()
	if distinct := collect.Distinct(requests); len(distinct) != len(requests) {
		u.t.Errorf("a request was made twice:\n%s", strings.Join(requests, "\n"))
	}
}

func TestTheGuidesSourceMirrorsAnAPI(t *testing.T) {
	u, g := newGitUser(t, `  active: {parent: {stream: repos, where: "NOT archived AND owner.login = 'acme'"}, httpUrl: "/repos/${orgs.name}/${repos.name}"}`)
	lines := strings.Split(strings.TrimSpace(u.ferry(0, "run", "git.yaml", "--json")), "\n")
	var total struct {
		Written int
		Streams map[string]string
	}
	must.Do(t, json.Unmarshal([]byte(lines[len(lines)-1]), &total))
	if total.Written != 3+4+12+2 || len(total.Streams) != 4 {
		t.Errorf("the total is %+v", total)
	}
	u.askedOnce(g.asked())
	u.rows("SELECT id FROM active ORDER BY id", "10\n11")
	u.rows("SELECT * FROM issues WHERE id = 12", "12|13|issue 12|ann")

	g.edit(func() {
		g.lists["/orgs"] = g.lists["/orgs"][:2]
		g.lists["/orgs/beta/repos"][0]["stars"] = 5
		issue := g.lists["/repos/acme/one/issues"][0]
		issue["title"], issue["updated_at"] = "edited", "2026-02-01T00:00:00Z"
	})
	u.expect(u.ferry(1, "diff", "git.yaml"), "extra 1", "stale 1")
	u.ferry(0, "run", "git.yaml")
	u.ferry(0, "diff", "git.yaml")
	u.rows("SELECT (SELECT COUNT(*) FROM orgs), (SELECT SUM(stars) FROM repos), (SELECT title FROM issues WHERE id = 1)", "2|5|edited")
}

func TestOneStreamRunsAloneAndAFailureHoldsBackOnlyThoseBelow(t *testing.T) {
	u, g := newGitUser(t, "  again: /orgs")
	u.expect(u.ferry(0, "preview", "git.yaml", "--stream", "issues"), "issue 1")
	u.ferry(0, "run", "git.yaml", "--stream", "issues")
	u.rows("SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name NOT LIKE '%ferry%'", "issues")
	u.rows("SELECT COUNT(*) FROM issues", "12")
	u.expect(u.ferry(2, "run", "git.yaml", "--stream", "isues"), "use orgs, repos, issues or again")
	u.expect(u.ferry(2, "run", "git.yaml", "--env", "prod"), `no environment "prod"`)

	g.edit(func() { g.broken = "/orgs/beta/repos" })
	u.expect(u.ferry(1, "run", "git.yaml"), "git.issues skipped: git.repos did not succeed", "2 of 4 streams succeeded", "403")
	g.edit(func() { g.broken = "" })
	u.expect(u.ferry(0, "run", "git.yaml", "--resume"), "resuming local-git.repos-1", "4 of 4 streams succeeded")
	u.ferry(0, "diff", "git.yaml")
}

func TestAVariableStandsInForAStoredSecret(t *testing.T) {
	u, _ := newGitUser(t, "")
	u.write("git.yaml", strings.Replace(u.file("git.yaml"), "${env:GIT_TOKEN}", "${secret:git-token}", 1))
	u.env = append(u.env, "FERRY_SECRET_GIT_TOKEN="+gitToken, "AWS_ENDPOINT_URL="+serveText(t, "{}"))
	u.ferry(0, "run", "git.yaml", "--stream", "orgs")
	u.rows("SELECT COUNT(*) FROM orgs", "3")
}

func TestAParentsFieldAsAnAddress(t *testing.T) {
	u, g := newGitUser(t, `  by_url: {parent: repos, httpUrl: "${parent.url}/issues", columns: {id: id, repo: parent(name)}}
  by_path: {parent: repos, httpUrl: "/repos/${path:repos.full_name}/issues"}`)
	u.ferry(0, "run", "git.yaml")
	u.rows("SELECT COUNT(*), COUNT(DISTINCT repo), (SELECT COUNT(*) FROM by_path) FROM by_url", "8|3|8")

	other := newGitAPI(t)
	g.edit(func() { g.lists["/orgs/beta/repos"][0]["url"] = other.URL + "/api/v1/repos/beta/one" })
	u.expect(u.ferry(1, "run", "git.yaml", "--stream", "by_url"), "cannot choose another host")
	if sent := other.asked(); sent != nil {
		t.Errorf("the other host got %s", sent)
	}
}

func TestTheChildrenOfAnIncrementalStream(t *testing.T) {
	const comments = `httpUrl: "/repos/${orgs.name}/${repos.name}/issues/${issues.number}/comments", ` +
		`primaryKey: [issue, id], columns: [{issue: "${issues.id}"}, id, body]}` + "\n"
	u, g := newGitUser(t, "  every: {parent: issues, "+comments+"  changed: {parent: {stream: issues, changed: true}, "+comments)
	edited := func(want string) {
		t.Helper()
		u.rows("SELECT 'every', issue FROM every WHERE body = 'edited' UNION SELECT 'changed', issue FROM changed WHERE body = 'edited' ORDER BY 1, 2", want)
	}
	u.ferry(0, "run", "git.yaml")
	g.edit(func() {
		g.lists["/repos/acme/one/issues/1/comments"][0]["body"] = "edited" // Its issue does not say so.
		g.lists["/repos/acme/one/issues/2/comments"][0]["body"] = "edited"
		g.lists["/repos/acme/one/issues"][1]["updated_at"] = "2026-02-01T00:00:00Z"
		g.lists["/repos/acme/two/issues"] = g.lists["/repos/acme/two/issues"][1:]
		delete(g.lists, "/repos/acme/two/issues/1/comments")
		g.broken = "/repos/acme/one/issues/2/comments"
	})
	u.ferry(1, "run", "git.yaml")
	g.edit(func() {
		g.broken = ""
		g.lists["/repos/acme/one/issues"][2]["updated_at"] = "2026-03-01T00:00:00Z"
	})
	u.ferry(0, "run", "git.yaml")
	edited("changed|2\nevery|1\nevery|2")

	g.asked()
	u.ferry(0, "run", "git.yaml")
	if requests := g.asked(); !slices.ContainsFunc(requests, func(r string) bool { return strings.Contains(r, "since=2026-02-28") }) {
		t.Errorf("the parent was read whole: %s", requests)
	} else {
		u.askedOnce(requests)
	}

	u.db.Exec("DROP TABLE changed")
	u.ferry(0, "run", "git.yaml")
	edited("changed|1\nchanged|2\nevery|1\nevery|2")
}

// withChangedComments has loaded a source with a stream that visits only the issues that have changed.
func withChangedComments(t *testing.T) (*user, *gitAPI) {
	u, g := newGitUser(t, `  changed:
    parent: {stream: issues, changed: true}
    httpUrl: /repos/${orgs.name}/${repos.name}/issues/${issues.number}/comments
    primaryKey: [issue, id]
    columns: [{issue: "${issues.id}"}, id]
    deletes: remove
`)
	u.ferry(0, "run", "git.yaml")
	return u, g
}

func TestTheRowsOfAChangedChildGoWithTheirParent(t *testing.T) {
	u, g := withChangedComments(t)
	g.edit(func() { g.lists["/repos/acme/one/issues"] = g.lists["/repos/acme/one/issues"][1:] })
	u.ferry(0, "run", "git.yaml")
	u.rows("SELECT COUNT(*) FROM changed WHERE issue = 1", "3")

	incremental := u.file("git.yaml")
	u.write("git.yaml", strings.Replace(incremental, "field: updated_at", "field: updated_at, fullRead: 1ms", 1))
	u.ferry(0, "run", "git.yaml")
	u.rows("SELECT SUM(issue = 1), COUNT(*) FROM changed", "0|33")

	u.write("git.yaml", incremental)
	g.asked()
	u.ferry(0, "run", "git.yaml")
	if requests := g.asked(); slices.ContainsFunc(requests, func(r string) bool { return strings.Contains(r, "/comments") }) {
		t.Errorf("unchanged parents were visited again: %s", requests)
	}
}

func TestAChangedParentThatIsSkippedFailsNothingAndIsAskedForAgain(t *testing.T) {
	const path = "/repos/acme/one/issues/2/comments"
	u, g := withChangedComments(t)
	g.edit(func() {
		g.lists["/repos/acme/one/issues"][1]["updated_at"] = "2026-02-01T00:00:00Z"
		delete(g.lists, path)
	})
	u.expect(u.ferry(0, "run", "git.yaml"), "slices skipped 1")
	g.edit(func() { g.add(path, gitRecord{"id": 9}) })
	u.ferry(0, "run", "git.yaml")
	u.rows("SELECT id FROM changed WHERE issue = 2", "9")
}

func TestTheCursorsOfOneParent(t *testing.T) {
	u, _ := newGitUser(t, "")
	u.ferry(0, "run", "git.yaml")
	u.expect(u.ferry(2, "cursor", "git.yaml", "--set", "yesterday"), "is no value for the cursor")
	u.expect(u.ferry(2, "cursor", "git.yaml", "--slice", "repos.name=on", "--reset"), "has no slice")
	u.ferry(0, "cursor", "git.yaml", "--slice", "repos.name=one", "--reset")
	if all := u.ferry(0, "cursor", "git.yaml"); strings.Count(all, " start ") != 2 || strings.Count(all, "2026-01-") != 2 {
		t.Errorf("the cursors are:\n%s", all)
	}
}

func TestInitFromOpenAPI(t *testing.T) {
	u, g := newUser(t), newGitAPI(t)
	g.edit(func() { g.lists["/repos/acme/one/issues/1/comments"] = nil })
	document := []string{"init", g.URL + "/openapi.yaml", "-H", "Authorization: Bearer " + gitToken}
	u.expect(u.ferry(0, document...), "/orgs/{org}/repos", "(not listed)", "Nothing was written")
	u.expect(u.ferry(1, append(document, "--pick", "all")...), "/teams/{id}/members is left out")
	u.ferry(0, append(document, "--pick", "comments", "--force")...)
	if i := slices.IndexFunc(g.asked(), func(request string) bool { return !strings.HasPrefix(request, "GET ") }); i >= 0 {
		t.Error("init did more than read")
	}
	file := u.file("git.yaml")
	u.expect(file, "/issues/${issues.number}/comments", "primaryKey: [issue_id, id]", "\ndeletes: remove", "state: all")
	if strings.Contains(file, "CANARY") || strings.Count(file, "\n") > 20 {
		t.Errorf("the file is:\n%s", file)
	}
	u.env = append(u.env, "GIT_TOKEN="+gitToken)
	u.ferry(0, "check", "--strict", "git.yaml")
	u.ferry(0, "run", "git.yaml")
	u.askedOnce(g.asked())
	u.rows("SELECT COUNT(*), COUNT(DISTINCT issue_id) FROM comments", "33|11")

	elsewhere := serveText(t, strings.Replace(string(must.Get(os.ReadFile("testdata/git.yaml"))), "url: /api", "url: "+g.URL+"/api", 1))
	u.expect(u.ferry(2, "init", elsewhere, "-H", "Authorization: Bearer "+gitToken, "--pick", "orgs"), "confirm it with --base-url "+g.URL)
}

func TestInitPagesAShortListLikeTheOthers(t *testing.T) {
	u, g := newUser(t), newGitAPI(t)
	orgs := g.lists["/orgs"]
	g.edit(func() { g.lists["/orgs"] = orgs[:1] })
	u.expect(u.ferry(0, "init", g.URL+"/openapi.yaml", "-H", "Authorization: Bearer "+gitToken, "--pick", "repos"), "Paging: as for repos")
	g.edit(func() { g.lists["/orgs"] = orgs })
	u.env = append(u.env, "GIT_TOKEN="+gitToken)
	u.ferry(0, "run", "git.yaml")
	u.rows("SELECT COUNT(*) FROM orgs", "3")
}

// Without a page number, or with page 0, this API sends everything. Only with the size can a run be sure of it in one pass.
func TestInitFindsASizeThatCountsOnlyBesideAPageNumber(t *testing.T) {
	const document = `{"openapi":"3.0.0","info":{"title":"tags"},"paths":{"/tags":{"get":{
		"parameters":[{"name":"page","in":"query"},{"name":"limit","in":"query"}],
		"responses":{"200":{"content":{"application/json":{"schema":{"type":"array","items":{"type":"object"}}}}}}}}}}`
	api := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/tags" {
			fmt.Fprint(w, document)
			return
		}
		page, _ := strconv.Atoi(r.FormValue("page"))
		size, _ := strconv.Atoi(cmp.Or(r.FormValue("limit"), "30"))
		var tags []string
		for id := range 36 {
			if page == 0 || id/size == page-1 {
				tags = append(tags, fmt.Sprintf(`{"id":%d}`, id))
			}
		}
		fmt.Fprintf(w, "[%s]", strings.Join(tags, ","))
	})
	u := newUser(t)
	u.ferry(0, "init", api+"/openapi.json", "--pick", "tags")
	u.expect(u.file("tags.yaml"), "start: 1, sizeParam: limit")
}

func TestInitAddsAStream(t *testing.T) {
	u, g := newGitUser(t, "\n# The rest.\nretries: 1\n")
	before := u.file("git.yaml")
	u.ferry(0, "init", g.URL+"/api/v1/orgs/acme/repos", "--add", "git.yaml", "--name", "ours")
	u.ferry(0, "init", "/repos/acme/one", "--add", "git.yaml")
	after := u.file("git.yaml")
	if head, tail, _ := strings.Cut(before, "\n# The rest."); !strings.HasPrefix(after, head) || !strings.HasSuffix(after, "# The rest."+tail) {
		t.Errorf("the file is now:\n%s", after)
	}
	u.expect(after, "httpUrl: /orgs/acme/repos", "pagination: none")
	u.expect(u.ferry(2, "init", "/orgs", "--add", "git.yaml"), "has a stream orgs already")
	u.expect(u.ferry(2, "init", serveText(t, "[]"), "--add", "git.yaml"), "another host")
	u.ferry(0, "run", "git.yaml")
	u.rows("SELECT (SELECT COUNT(*) FROM ours), (SELECT owner_login FROM one)", "3|acme")

	u.ferry(0, "init", serveText(t, `[{"id": 1}]`))
	u.ferry(0, "init", serveText(t, `[{"id": 2}]`), "--add", "items.json", "--name", "more")
	u.expect(u.ferry(0, "run", "items.json"), "local-items-1", "local-items.more-1")
}

func TestAQueryIsRecordedToo(t *testing.T) {
	u, g := newGitUser(t, `  ours: {forEach: {org: {sql: "SELECT 'acme' AS name"}}, httpUrl: "/orgs/${org.name}/repos"}`)
	u.ferry(0, "test", "git.yaml", "--record")
	u.rows("SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = DATABASE()", "0")
	g.Close()
	u.env = nil
	u.expect(u.ferry(0, "test", "git.yaml", "--stream", "ours"), "git.ours (requests 3, rows 3)")
}

func TestRecordedTests(t *testing.T) {
	u, g := newGitUser(t, "")
	source := strings.Replace(u.file("git.yaml"), "${base}/api/v1", "${env:GIT_URL}", 1)
	u.write("git.yaml", source)
	g.lists["/orgs"][0]["note"] = "*** the token is " + gitToken
	u.expect(u.ferry(1, "test", "git.yaml"), "no recording yet")
	u.env = []string{"GIT_TOKEN=" + gitToken, "GIT_URL=" + g.URL + "/api/v1"}
	u.ferry(0, "test", "git.yaml", "--record")
	if recorded := u.file("git.recording.jsonl"); strings.Contains(recorded, "CANARY") || !strings.Contains(recorded, "*** the token is REDACTED") {
		t.Errorf("the recording is:\n%s", recorded)
	}
	g.Close()
	u.env = []string{"TZ=Asia/Tokyo"}
	u.expect(u.ferry(0, "test", "."), "git.issues (requests 8, rows 12)")

	for _, c := range [][3]string{
		{"user.login", "user.id", `+ {"id": 1, "author": 7}`},
		{"title: title", "subject: title", `- {"id": 1, "title": "issue 1"}`},
		{"state: all", "state: open", "state=open"},
		{"httpUrl: /orgs,", "httpUrl: /orgs, pagination: none, checkTotal: false,", "requests are no longer made"},
		{"  issues:", "  tickets:", "no longer in the file"},
	} {
		u.write("git.yaml", strings.Replace(source, c[0], c[1], 1))
		u.expect(u.ferry(1, "test", "git.yaml"), c[2])
	}
}

func TestStrictCheckAndAStrayFileInTheStateDirectory(t *testing.T) {
	u, _ := newGitUser(t, "")
	u.write("git.yaml", strings.Replace(u.file("git.yaml"), `, since: "${cursor}"`, "", 1))
	u.expect(u.ferry(0, "check", "git.yaml"), "git.yaml:15:5: streams.issues.incremental: every run reads everything")
	u.expect(u.ferry(2, "check", "git.yaml", "--strict"), "--strict")

	u.ferry(0, "run", "git.yaml", "--stream", "orgs")
	for _, name := range []string{"notes.txt", "00000001.json~", "00000001 copy.json"} {
		u.write(".ferry/runs/git.orgs/"+name, "mine")
	}
	u.expect(u.ferry(0, "run", "git.yaml", "--stream", "orgs", "--resume"), "local-git.orgs-2")
}
