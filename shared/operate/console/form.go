package console

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"ferry/shared/base/fault"
	"ferry/shared/job/param"
	"ferry/shared/operate/control"
	"ferry/shared/run"
)

// wording has refusals and warnings name the fields and buttons of pages/action.html.
var wording = control.Wording{
	control.AtOption:        "Cyctime",
	control.FromOption:      "From",
	control.ToOption:        "To",
	control.FireTimesOption: "“Fire times”",
	control.OnlyGapsOption:  "ticking “Only missing” and “Only failed”",
	control.OnlyFailed:      "“Only failed”",
	control.OverwriteOption: "“Overwrite” a tick",
	control.OvertakeOption:  "“Keep going” ticked",
	control.AcceptShrink:    "tick “Remove the rows” to let it go ahead",
	control.NotInParallel:   "set “Runs at once” to 1",
	control.AsParameters:    "under “Parameters”",
	control.RetryAfresh:     "“Afresh”",
	control.NewRun:          "“New run…” on the run's page",
	control.JobList:         "the overview",
	control.VersionList:     "the job's page",
}

// The two boxes with which the user answers a form's questions. Only the first lets a run overwrite newer rows.
const (
	acceptRisks    = "yes"
	acceptWarnings = "anyway"
)

// form is an action's page, and what the user has entered on it.
type form struct {
	url.Values
	Action, ID string
	secret     string // Kept out of Values, so that no page and no digest has it.

	Error     string
	Questions []string // What the user must accept to go ahead, by ticking Box.
	Box       string

	// What the action would do.
	Previewed bool
	Runs      int // How many a backfill would make, and the first of them.
	Planned   []control.PlannedRun
	Shrink    string   // Why maxShrink stopped the run.
	Streams   []string // Those that a source starts with.
	Changes   []control.Change
	Secrets   []control.JobSecret
}

func readForm(v *visit) (*form, error) {
	if err := v.ParseForm(); err != nil {
		return nil, fault.Invalidf("the form cannot be read") // The parser's error quotes it, and it may hold a secret.
	}
	f := &form{Values: v.Form, Action: v.PathValue("action"), ID: v.Form.Get("id"), secret: v.PostForm.Get("secret")}
	f.Del("secret")
	if !f.On("once") || f.secret != "" { // A secret may differ from the last one sent, and storing it twice does no harm.
		f.Set("once", rand.Text())
	}
	if !f.On("parallel") {
		f.Set("parallel", "1")
	}
	return f, nil
}

// Job is the job or the source that the action is on, or whose run or backfill it is on.
func (f *form) Job() string { return run.Key{ID: f.ID}.Job() }

// Verb is the action's name, as its heading and its button have it.
func (f *form) Verb() string { return actions[f.Action].verb }

// IsBackfill reports whether the action is on a backfill.
func (f *form) IsBackfill() bool { return control.IsBackfill(f.ID) }

// On reports whether a box is ticked.
func (f *form) On(name string) bool { return f.Get(name) != "" }

// Digest stands for what the form asks for. It is the value of Box, so that an answer holds only for the values it was given for.
func (f *form) Digest() string {
	fields := url.Values{}
	for name := range f.Values {
		if f.On(name) && !slices.Contains([]string{"once", "preview", acceptRisks, acceptWarnings}, name) {
			fields.Set(name, f.Get(name))
		}
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(f.Action+"?"+fields.Encode())))
}

func (f *form) accepted(box string) bool { return f.Get(box) == f.Digest() }

// ask puts warnings and risks to the user, and reports whether any are still to be accepted.
func (f *form) ask(warnings, risks []string) bool {
	f.Questions, f.Box = slices.Concat(warnings, risks), acceptWarnings
	if len(risks) > 0 {
		f.Box = acceptRisks
	}
	return len(f.Questions) > 0 && !f.accepted(f.Box)
}

func (f *form) params() (map[string]string, error) {
	params := map[string]string{}
	for line := range strings.Lines(f.Get("params")) {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		more, err := param.ParseAssignments([]string{line})
		if err != nil {
			return nil, fault.Invalidf("Parameters: %.60q is not written as name=value", line)
		}
		for name, value := range more {
			if inner, err := strconv.Unquote(value); err == nil && needsQuotes(inner) {
				value = inner
			}
			params[name] = value
		}
	}
	return params, nil
}

// needsQuotes reports whether a parameter's value would change on a line of the form. Other quotes are part of their value.
func needsQuotes(value string) bool {
	if inner, err := strconv.Unquote(value); err == nil {
		return needsQuotes(inner)
	}
	return strings.ContainsAny(value, "\r\n") || value != strings.TrimSpace(value)
}

func (f *form) number(name, label string) (int, error) {
	n, err := strconv.Atoi(strings.TrimSpace(f.Get(name)))
	if err != nil || n < 1 {
		return 0, fault.Invalidf("%s: %q is not a whole number above 0", label, f.Get(name))
	}
	return n, nil
}

func (f *form) backfillRequest() (req control.BackfillRequest, err error) {
	req = control.BackfillRequest{
		Job: f.ID, From: f.Get("from"), To: f.Get("to"), FireTimes: f.On("fireTimes"), Force: f.On("force"),
		Yes: f.On("overtake") || f.accepted(acceptRisks),
	}
	for _, only := range []control.Coverage{control.Missing, control.Failed} {
		if f.On(string(only)) {
			req.Only = append(req.Only, only)
		}
	}
	if req.Parallel, err = f.number("parallel", "Runs at once"); err != nil {
		return req, err
	}
	req.Params, err = f.params()
	return req, err
}
