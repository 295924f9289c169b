package infer

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"ferry/shared/base/fault"
	"ferry/shared/base/lazy"
	"ferry/shared/data/record"
	"ferry/shared/job"
	"ferry/shared/jobfile"
)

// userInput is the user's part of the job, with a variable in the place of each credential.
type userInput struct {
	request  job.Request
	client   job.Client
	params   map[string]string
	records  job.Path // Nil to guess.
	database job.Database

	variables   []Variable
	credentials map[string]string // By variable.
}

// Storing a job moves its credentials into secrets, and resolves its variables. Variables pass
// through that disguised as secrets, and credentials come out of it in the same disguise.
const envPrefix = "env."

var (
	toSecrets   = strings.NewReplacer("${env:", "${secret:"+envPrefix, "${number:env:", "${number:secret:"+envPrefix)
	toVariables = strings.NewReplacer("${secret:"+envPrefix, "${env:", "${number:secret:"+envPrefix, "${number:env:")
)

// readOptions puts the options through the job file's own checks and its search for credentials.
func readOptions(o Options, name string) (*userInput, error) {
	in := &userInput{credentials: map[string]string{}}
	request, err := newRequest(o)
	if err != nil {
		return nil, err
	}
	parameter := func(keys ...member) member { return nested("parameter", append(keys, raw("column", `["id"]`))...) }
	outline := render(false, nil, text("name", name), nested("job", nested("content",
		nested("reader", text("name", "httpreader"), parameter(append(requestMembers(request, request.Method), text("resultChannel", o.Records))...)),
		nested("writer", text("name", "mysqlwriter"), parameter(append(databaseMembers(in.newDatabase(o.Database)), text("table", cmp.Or(o.Table, "t")))...)),
	)))
	file, err := jobfile.Parse([]byte(toSecrets.Replace(outline)), jobfile.Options{})
	if err != nil {
		return nil, fmt.Errorf("the arguments do not make a job: %w", err)
	}
	stored, err := file.Stored(func(hint, value string) (string, error) { return envPrefix + in.keep(name, hint, value), nil })
	if err == nil {
		file, err = jobfile.Parse([]byte(toVariables.Replace(string(stored))), jobfile.Options{})
	}
	if err != nil {
		return nil, err
	}
	sync := file.Job.Sync
	in.request, in.database = sync.Reader.Request, sync.Writer.MySQL.Database
	if o.Records != "" {
		in.records = append(job.Path{}, sync.Reader.Records...)
	}
	return in, nil
}

func newRequest(o Options) (job.Request, error) {
	r := job.Request{Method: cmp.Or(strings.ToUpper(o.Method), http.MethodGet), URL: o.URL, Header: o.Header}
	body := strings.TrimSpace(o.Body)
	if body == "" {
		return r, nil
	}
	if o.Method == "" {
		r.Method = http.MethodPost
	}
	if gjson.Valid(body) && gjson.Parse(body).IsObject() {
		r.Params = job.JSON(body)
		return r, nil
	}
	form, err := url.ParseQuery(body)
	if err != nil || !strings.Contains(body, "=") || strings.ContainsAny(body[:1], "{[<") {
		return r, fault.Invalidf(`the body is neither a JSON object nor a form: write {"name": "value"} or name=value&other=value`)
	}
	var fields []member
	for name, values := range form {
		fields = append(fields, raw(name, quote(values[0])))
		if len(values) > 1 {
			fields[len(fields)-1].value = list(values)
		}
	}
	slices.SortFunc(fields, func(a, b member) int { return cmp.Compare(a.key, b.key) })
	r.Params = job.JSON(nested("", fields...).json())
	typed := slices.ContainsFunc(r.Header, func(h job.Pair) bool { return strings.EqualFold(h.Name, "Content-Type") })
	if !typed && r.Method != http.MethodGet {
		r.Header = append(slices.Clip(r.Header), job.Pair{Name: "Content-Type", Value: "application/x-www-form-urlencoded"})
	}
	return r, nil
}

var namesUser = lazy.Regexp(`@|[?&]user=`)

func (in *userInput) newDatabase(address string) job.Database {
	variable := func(name, meaning string) string {
		in.variables = append(in.variables, Variable{name, meaning})
		return "${env:" + name + "}"
	}
	db := job.Database{URL: address}
	if address == "" {
		db.URL = variable("DB_URL", "the database, as jdbc:mysql://host:3306/name")
	}
	if !namesUser().MatchString(address) {
		db.Username, db.Password = variable("DB_USER", "the database's user"), variable("DB_PASSWORD", "that user's password")
	}
	return db
}

var notInVariable = lazy.Regexp(`[^A-Z0-9]+`)

// keep names a variable for a credential. The hint says where it stood, as in reader.httpUrl.api_key.
func (in *userInput) keep(jobName, hint, value string) string {
	place := hint[strings.LastIndexByte(hint, '.')+1:]
	owner, what, meaning := jobName, place, "what you gave as "+place
	switch {
	case strings.HasPrefix(hint, "writer"):
		owner, meaning = "DB", "the database's "+place
	case strings.EqualFold(place, "Authorization"):
		what, meaning = "token", meaning+", without a leading Bearer, Basic or Token"
	}
	base := strings.TrimLeft(notInVariable().ReplaceAllString(strings.ToUpper(owner+"_"+what), "_"), "_0123456789")
	name := record.Unique(cmp.Or(base, "CREDENTIAL"), func(name string) bool {
		return slices.ContainsFunc(in.variables, func(v Variable) bool { return v.Name == name })
	})
	in.variables, in.credentials[name] = append(in.variables, Variable{name, meaning}), value
	return name
}
