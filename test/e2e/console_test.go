package e2e

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ferry/localstack/emulator/awstest"
	"ferry/localstack/must"
	"ferry/localstack/mysqld"
	"ferry/localstack/stack"
)

// console starts ferry ui until the test ends, and returns its address and the query that has its token.
func (f *fixture) console() (base, token string) {
	t := f.t
	ui := f.Command(context.WithoutCancel(t.Context()), "ui")
	stdout, err := ui.StdoutPipe()
	awstest.Require(t, err)
	awstest.Require(t, ui.Start())
	t.Cleanup(func() {
		awstest.Require(t, ui.Process.Signal(os.Interrupt))
		awstest.Require(t, ui.Wait())
	})
	printed, err := bufio.NewReader(stdout).ReadString('\n')
	awstest.Require(t, err)
	base, token, _ = strings.Cut(strings.TrimSpace(printed), "/?")
	if !strings.HasPrefix(base, "http://127.0.0.1:") {
		t.Fatalf("it printed %q", printed)
	}
	return base, token
}

func TestConsoleTriggersALoadAndShowsIt(t *testing.T) {
	f := setup(t, 500, stack.Options{})
	f.Apply("devices", f.job(""))
	base, token := f.console()

	triggered, err := http.PostForm(base+"/do/trigger?id=devices&"+token, nil)
	awstest.Require(t, err)
	triggered.Body.Close()
	f.loaded(f.finish())

	shown, err := http.Get(triggered.Request.URL.String())
	awstest.Require(t, err)
	defer shown.Body.Close()
	page, err := io.ReadAll(shown.Body)
	awstest.Require(t, err)
	for _, want := range []string{"succeeded (dirty)", "written<dd>498", "<code>battery</code>", "msg=started", "stack topic"} {
		if !strings.Contains(string(page), want) || strings.Contains(string(page), mysqld.Password) {
			t.Fatalf("the run's page lacks %q, or has the password:\n%s", want, page)
		}
	}
}

func TestConsoleRepairsASourceWhoseTokenWasRevoked(t *testing.T) {
	const issued = "the-token-that-was-issued-next"
	f := setup(t, 5, stack.Options{})
	api := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+issued {
			out.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(out, `[{"id": 7}]`)
	}))
	t.Cleanup(api.Close)
	f.Env = append(f.Env, "SHOP_TOKEN=revoked-token")
	f.Ferry("apply", f.Write("shop.yaml", fmt.Sprintf(`
timeZone: UTC
retries: 1
baseUrl: %s
auth: {type: bearer, token: "${env:SHOP_TOKEN}"}
database: {jdbcUrl: %q, username: %s, password: %s}
primaryKey: id
streams: {orders: /orders, refunds: /refunds}`, api.URL, f.db.JDBC(), mysqld.User, mysqld.Password)))
	f.Ferry("trigger", "shop.orders")
	f.Settle()
	contains(t, strings.Join(strings.Fields(f.Ferry("jobs", "shop.orders")), " "), "warning by hand UTC - retrying HTTP 401")
	failed := f.finish()

	base, token := f.console()
	post := func(action string, form url.Values) string {
		reply, err := http.PostForm(base+"/do/"+action+"?id="+failed.ID+"&"+token, form)
		must.Do(t, err)
		defer reply.Body.Close()
		return string(must.Get(io.ReadAll(reply.Body)))
	}
	form := post("secret", url.Values{"secret": {issued}}) // It names no secret, so the form comes back.
	contains(t, form, "Other jobs that this changes (1): shop.refunds")
	name := regexp.MustCompile(`name="name" value="(.*?)"`).FindStringSubmatch(form)[1]
	contains(t, name, "SHOP_TOKEN")
	done := post("secret", url.Values{"name": {name}, "secret": {issued}})
	contains(t, done, "The secret was replaced")
	post("retry", nil)
	f.finish()
	f.Ferry("trigger", "shop.refunds", "--wait")
	if rows := f.db.Rows("SELECT id FROM orders UNION ALL SELECT id FROM refunds"); !slices.Equal(rows, []string{"7", "7"}) {
		t.Errorf("the tables have %v", rows)
	}
	if strings.Contains(form+done+f.Log()+f.Ferry("logs", failed.ID)+f.Ferry("show", "shop.orders"), issued) {
		t.Error("the token was shown or logged")
	}
}
