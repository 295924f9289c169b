package param_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ferry/localstack/must"
	"ferry/shared/base/fault"
	"ferry/shared/base/secret"
	"ferry/shared/job/param"
)

func timeIn(zone, text string) time.Time {
	return must.Get(time.ParseInLocation(time.DateTime, text, must.Get(time.LoadLocation(zone))))
}

var cyctime = timeIn("Asia/Shanghai", "2017-03-08 10:51:36")

func newSet(params, overrides map[string]string) *param.Set {
	return must.Get(param.New(context.Background(), param.Options{Cyctime: cyctime, RunID: "run-1", AttemptID: "try-2", JobName: "orders", Params: params, Overrides: overrides}))
}

func wantInvalid(t *testing.T, what string, err error, mention string) {
	t.Helper()
	if !fault.IsInvalid(err) || !strings.Contains(err.Error(), mention) {
		t.Errorf("%s: got %v, want an invalid job mentioning %q", what, err, mention)
	}
}

func TestExpand(t *testing.T) {
	set := newSet(
		map[string]string{"table": "t_${day}", "day": "$[yyyyMMdd-${n}]", "n": "1", "env": "dev", "host_prod": "p", "filter": "f", "empty": "", "later": "${cursor}"},
		map[string]string{"env": "prod"},
	).With("cursor", "${n}$[yyyy]")
	for text, want := range map[string]string{
		"${sf.system.bizdate} ${sf.system.bizcurdate} ${sf.system.cyctime}":          "20170307 20170308 20170308105136",
		"${system.biz.date} ${system.biz.curdate} ${system.datetime}":                "20170307 20170308 20170308105136",
		"${dw.system.cyctime} ${sf.system.execId} ${sf.system.jobId}":                "20170308105136 run-1 try-2",
		"${system.task.definition.name}":                                             "orders",
		"${table} ${ n }${empty} ${host_${env}}":                                     "t_20170307 1 p",
		"$n $nn pa$$word $ 5$":                                                       "1 $nn pa$$word $ 5$",
		"?$filter=$filter&$top=${n}":                                                 "?$filter=f&$top=1",
		"$${n} $$[yyyy]":                                                             "${n} $[yyyy]",
		"$[0] $[12].a $[*] $['a b'] $.a":                                             "$[0] $[12].a $[*] $['a b'] $.a",
		"${later}":                                                                   "${n}$[yyyy]",
		"$[yyyy-MM-dd/HH:mm:ss] to $[yyyy-MM-dd'T'HH:mm:ss+08:00] of $[yyyy]-$[MM].": "2017-03-08/10:51:36 to 2017-03-08T10:51:36+08:00 of 2017-03.",
	} {
		if got, err := set.Expand(text, param.Plain); got != want || err != nil {
			t.Errorf("%s gives %q, %v; want %q", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"${nope}": "${nope} is not defined", "${n": "not closed", "$[yyyy": "not closed", "$[yyyy-${cursor}]": "comes from the API", "${secret:x}": "cannot be read here",
	} {
		_, err := set.Expand(text, param.Plain)
		wantInvalid(t, text, err, want)
	}
}

func TestBackfillIsADayLater(t *testing.T) {
	set := must.Get(param.New(t.Context(), param.Options{Cyctime: param.BackfillCyctime(timeIn("Asia/Shanghai", "2017-02-12 15:00:00"))}))
	got := must.Get(set.Expand("${sf.system.bizdate} ${sf.system.bizcurdate} ${sf.system.cyctime} $[MMdd]", param.Plain))
	if want := "20170212 20170213 20170213150000 0213"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestACustomCyctimeMovesTheBase(t *testing.T) {
	for value, want := range map[string]string{"20200229010203": "2020-02-29 20200229010203", "$[yyyyMMdd000000-7]": "2017-03-01 20170301000000"} {
		set := newSet(nil, map[string]string{"sf.system.cyctime": value})
		if got := must.Get(set.Expand("$[yyyy-MM-dd] ${sf.system.cyctime}", param.Plain)); got != want {
			t.Errorf("%s gives %s, want %s", value, got, want)
		}
	}
}

func TestNewRefuses(t *testing.T) {
	doubling := map[string]string{"p0": "x"}
	for i := range 40 {
		doubling[fmt.Sprint("p", i+1)] = fmt.Sprintf("${p%d}${p%[1]d}", i)
	}
	for want, params := range map[string]map[string]string{
		"a -> b -> a":           {"a": "${b}", "b": "x${a}"},
		"parameter a: $[yyyy-q": {"a": "$[yyyy-q]"},
		"does not match":        {"sf.system.cyctime": "today"},
		"expand to more than":   doubling,
		"nested more than":      {"a": strings.Repeat("${", 1000) + strings.Repeat("}", 1000)},
	} {
		_, err := param.New(t.Context(), param.Options{Cyctime: cyctime, Params: params})
		wantInvalid(t, want, err, want)
	}
}

func TestReferences(t *testing.T) {
	var fetched []string
	var redactor secret.Redactor
	outage := errors.New("outage")
	set := must.Get(param.New(t.Context(), param.Options{
		Cyctime: cyctime, Redactor: &redactor, Params: map[string]string{"key": "k-${secret:api}", "unused": "${env:X}", "day": "$[dd]"},
		Secrets: func(_ context.Context, scheme, name string) (string, error) {
			if fetched = append(fetched, scheme+" "+name); name == "down#key" {
				return "", outage
			}
			return "hush${day}", nil
		},
	}))
	if got := must.Get(set.Expand("${key} ${secret:api}", param.Plain)); got != "k-hush${day} hush${day}" || redactor.String(got) != "k-*** ***" {
		t.Errorf("got %q, masked as %q", got, redactor.String(got))
	}
	if _, err := set.Expand("${secretsmanager:down#key}", param.Plain); !errors.Is(err, outage) || fault.IsPermanent(err) {
		t.Errorf("got %v, want an outage that can be retried", err)
	}
	if diff := cmp.Diff([]string{"secret api", "secretsmanager down#key"}, fetched); diff != "" {
		t.Error(diff)
	}
	if shown := set.Resolved(); shown["key"] != "k-${secret:api}" || shown["day"] != "08" || shown["sf.system.bizdate"] != "20170307" {
		t.Errorf("Resolved gives %v", shown)
	}
	if set.UsedTime() {
		t.Error("UsedTime before any text used it")
	}
	if must.Get(set.With("a", "b").Expand("${day}", param.Plain)); !set.UsedTime() {
		t.Error("no UsedTime after a text used it")
	}
}

func TestParts(t *testing.T) {
	got := must.Get(newSet(map[string]string{"n": "1"}, nil).Parts("a$${b$n${secret:x}$[yyyy]"))
	want := []param.Part{{Text: "a$${b", Literal: true}, {Text: "$n", Name: "n"}, {Text: "${secret:x}", Name: "secret:x"}, {Text: "$[yyyy]"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestParseAssignments(t *testing.T) {
	got := must.Get(param.ParseAssignments([]string{"a=1 -Dx=2", "e=", ` -Db=x=y  -Dc='p -Dq=r' -Dd=2024-01-01 10:00 -Df="" `}))
	if diff := cmp.Diff(map[string]string{"a": "1 -Dx=2", "e": "", "b": "x=y", "c": "p -Dq=r", "d": "2024-01-01 10:00", "f": ""}, got); diff != "" {
		t.Error(diff)
	}
	for _, arg := range []string{"a", "=1", "-Da", "a b=1"} {
		_, err := param.ParseAssignments([]string{arg})
		wantInvalid(t, arg, err, "name=value")
	}
}

func FuzzExpand(f *testing.F) {
	f.Add("https://${a}/$[timestamp(month_end(yyyyMMdd,-(1+2)*3))]?q=${late}", "x'$[HH-1/24/60]")
	f.Add("SELECT '${a}', `$a` /* ${late} */ $${", "-Dk='v' -Dj=")
	f.Fuzz(func(t *testing.T, text, value string) {
		_, _ = param.ParseAssignments([]string{value})
		set, err := param.New(t.Context(), param.Options{Cyctime: cyctime, Params: map[string]string{"a": value}})
		if err != nil {
			return
		}
		for place := param.Plain; place <= param.FlinkSQL; place++ {
			if _, err := set.Compile(text, place, isLate); err != nil && !fault.IsInvalid(err) {
				t.Errorf("%v is not marked invalid", err)
			}
		}
		if parts, err := set.Parts(text); err == nil {
			joined := ""
			for _, part := range parts {
				joined += part.Text
			}
			if joined != text {
				t.Errorf("the parts of %q make %q", text, joined)
			}
		}
	})
}
