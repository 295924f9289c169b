package control_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"ferry/localstack/must"
	"ferry/shared/base/fault"
	"ferry/shared/jobfile"
	"ferry/shared/operate/control"
	"ferry/shared/run/scheduling"
)

func (d *desk) callsOf(action string) (n int) {
	for _, call := range d.account.Calls() {
		if call.Action == action {
			n++
		}
	}
	return n
}

func TestJobsThatShareAValueShareItsSecret(t *testing.T) {
	t.Parallel()
	d := open(t)
	var files []*jobfile.File
	for i := range 30 {
		files = append(files, d.file(fmt.Sprint("job", i), fmt.Sprint("password-", i%3)))
	}
	var steps []string
	d.apply(control.ApplyOptions{Progress: func(step string, done, total int) { steps = append(steps, fmt.Sprint(step, done, total)) }}, files...)
	d.apply(control.ApplyOptions{}, d.file("later", "password-1"))
	secrets := must.Get(d.Secrets(t.Context()))
	if puts := d.callsOf("PutParameter"); puts != 3 || len(secrets) != 3 || len(secrets[0].Jobs)+len(secrets[1].Jobs)+len(secrets[2].Jobs) != 31 {
		t.Errorf("%d writes made %v", puts, secrets)
	}
	if len(steps) != 60 || steps[29] != "checked30 30" || steps[59] != "stored30 30" {
		t.Errorf("progress was %q", steps)
	}
}

// The cleanup may be deleting an old secret at this moment, unless a job already uses it.
func TestOnlyItsOwnJobsKeepAnOldSecret(t *testing.T) {
	t.Parallel()
	d := open(t)
	d.apply(control.ApplyOptions{}, d.file("old", "one-password"))
	d.clock.Advance(max(0, time.Since(d.clock.Now())) + d.account.Deployment.History())
	got := d.apply(control.ApplyOptions{}, d.file("old", "one-password"), d.file("new", "one-password"))
	if puts := d.callsOf("PutParameter"); got != "unchanged create" || puts != 2 {
		t.Errorf("%s, with %d secrets", got, puts)
	}
}

// The first release gave each job secrets of its own, even for equal values.
func TestAJobWithSecretsOfItsOwnIsUnchanged(t *testing.T) {
	t.Parallel()
	d := open(t)
	ctx, deployed := t.Context(), d.account.Deployment
	file := must.Get(jobfile.Parse([]byte(`{"timeZone": "UTC", "params": {"token": "one-password"},
		"sql": {"jdbcUrl": "jdbc:mysql://db/shop", "username": "loader", "password": "one-password", "statements": ["SELECT 1"]}}`), jobfile.Options{Name: "a"}))
	text := must.Get(file.Stored(func(hint, value string) (string, error) {
		name := "jobs/a/" + strings.ReplaceAll(hint, ".", "-") + ".abcdefgh23"
		return name, deployed.PutSecret(ctx, d.account.Config, "ads", name, value)
	}))
	d.putJob(must.Get(jobfile.Parse(text, jobfile.Options{})), text)
	if got, puts := d.apply(control.ApplyOptions{}, file), d.callsOf("PutParameter"); got != "unchanged" || puts != 2 {
		t.Errorf("%s, with %d secrets", got, puts)
	}
}

func (d *desk) putJob(file *jobfile.File, text []byte) {
	must.Get(scheduling.Of(d.account.Config, d.account.Deployment, d.clock).PutJob(d.t.Context(), "ads", file.Job, text))
}

func TestASecretInUseIsNotDeleted(t *testing.T) {
	t.Parallel()
	d := open(t)
	ctx := t.Context()
	must.Do(t, d.PutSecret(ctx, "db", "swordfish"))
	must.Do(t, d.PutSecret(ctx, "vendor/old", "marlin"))
	d.apply(control.ApplyOptions{}, d.file("orders", "${secret:db}"))
	if err := d.DeleteSecret(ctx, "db"); !fault.IsInvalid(err) || !strings.Contains(err.Error(), "used by orders") {
		t.Errorf("deleting a secret in use: %v", err)
	}
	must.Do(t, d.DeleteSecret(ctx, "vendor/old"))
	if err := d.DeleteSecret(ctx, "vendor/old"); !fault.IsInvalid(err) {
		t.Errorf("deleting it again: %v", err)
	}
	if left := must.Get(d.Secrets(ctx)); len(left) != 1 || !slices.Equal(left[0].Jobs, []string{"orders"}) {
		t.Errorf("left: %v", left)
	}
}

func TestStoringASecretWarnsOfJobsThatTookTheVariableOfThatName(t *testing.T) {
	t.Setenv("SHOP_PASSWORD", "first-password")
	d := open(t)
	d.apply(control.ApplyOptions{}, d.file("orders", "${env:SHOP_PASSWORD}"))
	for _, name := range []string{"SHOP", "SHOP_PASSWORD"} {
		must.Do(t, d.ReplaceSecret(t.Context(), name, "second-password", false))
		if warned := strings.Contains(d.warnings, "orders and every other job"); warned != (name == "SHOP_PASSWORD") {
			t.Errorf("after %s, the warnings are %q", name, d.warnings)
		}
	}
}

func TestReplacingAJobsSecretReadsEachDefinitionOnce(t *testing.T) {
	t.Parallel()
	d, ctx := open(t), t.Context()
	d.apply(control.ApplyOptions{}, d.file("orders", "${secret:db}"), d.file("other", "${secret:theirs}"))
	if err := d.ReplaceSecretOf(ctx, "orders", "theirs", "marlin", false); !fault.IsInvalid(err) {
		t.Errorf("replacing another job's secret: %v", err)
	}
	before, reads := len(d.account.Calls()), 0
	must.Do(t, d.ReplaceSecretOf(ctx, "orders", "db", "swordfish", false))
	for _, call := range d.account.Calls()[before:] {
		if strings.HasPrefix(call.Get("Key.sk.S").Str, "definition#") {
			reads++
		}
	}
	if reads != 2 {
		t.Errorf("two definitions took %d reads", reads)
	}
}

func TestASecretIsReplacedOnlyIfItHasOnePurpose(t *testing.T) {
	t.Parallel()
	d, ctx := open(t), t.Context()
	job := func(token string) *jobfile.File {
		return d.parse(`{"job": {"content": [{
			"reader": {"name": "httpreader", "parameter": {"httpUrl": "http://127.0.0.1:1/", "auth": {"type": "bearer", "token": "` + token + `"}, "column": ["id"]}},
			"writer": {"name": "mysqlwriter", "parameter": {"username": "u", "password": "first-password", "column": ["id"],
				"connection": [{"jdbcUrl": "jdbc:mysql://127.0.0.1:1/shop", "table": ["t"]}]}}}]}}`)
	}
	read := func(name string) string {
		return must.Get(d.account.Deployment.Secrets(d.account.Config, "ads")(ctx, "secret", name))
	}
	d.apply(control.ApplyOptions{}, job("first-password"))
	shared := must.Get(d.SecretsOf(ctx, "orders"))[0].Name
	err := d.ReplaceSecret(ctx, shared, "second-token", false)
	if !fault.IsInvalid(err) || !strings.Contains(err.Error(), "reader.auth.token of orders and writer.password of orders") || read(shared) != "first-password" {
		t.Fatalf("a token that equals the database's password: %v", err)
	}

	d.apply(control.ApplyOptions{}, job("first-token"), d.file("totals", "first-password"))
	list := must.Get(d.SecretsOf(ctx, "orders"))
	if len(list) != 2 || fmt.Sprint(list[0].Keys, list[0].Others, list[1].Keys, list[1].Others) != "[reader.auth.token] [] [writer.password] [totals]" {
		t.Fatalf("got %+v", list)
	}
	for _, s := range list {
		if must.Do(t, d.ReplaceSecret(ctx, s.Name, "\uFEFF new value \r\n", false)); read(s.Name) != " new value " || !strings.Contains(d.warnings, "change it there too") {
			t.Errorf("%s holds %q, with the warnings %q", s.Name, read(s.Name), d.warnings)
		}
	}
	for _, bad := range []string{"\n", strings.Repeat("x", control.MaxSecret+1)} {
		if err := d.ReplaceSecret(ctx, list[0].Name, bad, false); !fault.IsInvalid(err) {
			t.Errorf("a value of %d bytes: %v", len(bad), err)
		}
	}
}

func TestANewSecretNeitherDoublesNorDropsItsHeadersScheme(t *testing.T) {
	t.Parallel()
	d, ctx := open(t), t.Context()
	for _, c := range []struct {
		keys, old, prefix, good string
		bad                     []string
	}{
		{`"requestHeader": {"Authorization": "token ${secret:key}"}`, "old", "token", "token-2", []string{"token new", " Bearer new\n", "Authorization: token new"}},
		{`"requestHeader": {"Authorization": "Token token=${secret:key}"}`, "old", "", "new", []string{"Token token=new"}},
		{`"requestHeader": {"Authorization": "Vendor-Key ${secret:key}"}`, "old", "", "new", []string{"vendor-key new"}},
		{`"auth": {"type": "bearer", "token": "${secret:key}"}`, "old", "Bearer", "new", []string{"Bearer new"}},
		{`"requestHeader": {"Authorization": "${secret:key}"}`, "token old", "", "token new", []string{"new"}},
		{`"requestHeader": {"Authorization": "${secret:key}"}`, "old", "", "new", nil},
		{`"auth": {"type": "basic", "username": "u", "password": "${secret:key}"}`, "old words", "", "token words", nil},
	} {
		must.Do(t, d.PutSecret(ctx, "key", c.old))
		d.apply(control.ApplyOptions{}, d.parse(`{"job": {"content": [{
			"reader": {"name": "httpreader", "parameter": {"httpUrl": "http://127.0.0.1:1/", `+c.keys+`, "column": ["id"]}},
			"writer": {"name": "mysqlwriter", "parameter": {"username": "u", "password": "p", "column": ["id"],
				"connection": [{"jdbcUrl": "jdbc:mysql://127.0.0.1:1/shop", "table": ["t"]}]}}}]}}`))
		if got := must.Get(d.SecretsOf(ctx, "orders")); !slices.ContainsFunc(got, func(s control.JobSecret) bool { return s.Name == "key" && s.Prefix == c.prefix }) {
			t.Errorf("%s: got %+v", c.keys, got)
		}
		for _, bad := range c.bad {
			err := d.ReplaceSecret(ctx, "key", bad, false)
			if stored := must.Get(d.account.Deployment.Secrets(d.account.Config, "ads")(ctx, "secret", "key")); !fault.IsInvalid(err) || stored != c.old {
				t.Errorf("%s: %q gave %v, and the secret is %q", c.keys, bad, err, stored)
			}
		}
		must.Do(t, d.ReplaceSecret(ctx, "key", c.good, false))
		must.Do(t, d.ReplaceSecret(ctx, "key", "bare", true))
	}
}
