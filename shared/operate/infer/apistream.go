package infer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"ferry/shared/base/collect"
	"ferry/shared/data/record"
	"ferry/shared/job"
	"ferry/shared/operate/openapi"
	"ferry/shared/source"
	"ferry/shared/source/httpapi"
)

// How many parents are asked for their records: a few, and more while none has enough to show a second page.
const (
	fewParents  = 6
	mostParents = 40
)

// apiStream is a list of an OpenAPI document, and what reading it has shown.
type apiStream struct {
	*openapi.Pick
	name   string
	base   *sampler
	parent *apiStream

	arguments []argument // One for each parameter of its path.
	query     job.JSON
	sendsNull bool  // For an empty list.
	skips     []int // The statuses with which it answers for some parents.

	visits   []visit // Those that gave records.
	endpoint job.Endpoint
	paging   pagingGuess
	tooShort bool        // It has shown no second page, and no sign of one.
	hasTotal bool        // Its replies count all its records, which would expose a page that was cut short.
	key      []keyColumn // Nil if none is evident.
	links    []keyColumn // The parent's key.
}

// visit is the first page of a list for one parent.
type visit struct {
	values  []string // Of the path's parameters.
	sampler *sampler
	page
}

// keyColumn is a column that takes a field of its own stream's records, or of those of a stream above.
type keyColumn struct {
	name string
	argument
}

func (st *apiStream) probe(ctx context.Context) (err error) {
	if st.query, err = wholeListQuery(st.Query); err != nil {
		return err
	}
	lists := [][]string{nil}
	if st.Owner != "" {
		if lists, err = st.bind(ctx); err != nil {
			return err
		}
	}
	if err := st.visitAll(ctx, lists); err != nil {
		return err
	}
	if st.visits == nil {
		st.guessFromDocument()
		return nil
	}
	fullest := slices.MaxFunc(st.visits, func(a, b visit) int { return cmp.Compare(len(a.records), len(b.records)) })
	s := fullest.sampler
	for _, parameter := range st.Query {
		s.documented = append(s.documented, job.Path{parameter.Name})
	}
	pages := len(pageRole.among(s.documented))+len(offsetRole.among(s.documented))+len(cursorRole.among(s.documented)) > 0
	s.paramsDeclared = pages
	if st.paging, err = s.findPaging(ctx, fullest.page, []string{st.Name}); err != nil {
		return err
	}
	st.endpoint = s.endpoint
	_, headerTotal := source.HeaderTotal(fullest.header)
	st.hasTotal = headerTotal > 0 || st.paging.paging != nil && st.paging.paging.TotalPath != nil
	found := st.paging.paging
	mayDoBetter := found == nil || found.Kind == job.PagingLink && st.hasTotal || found.Kind == job.PagingPage && found.SizeParam == nil
	if numbers := pageRole.among(s.documented); len(numbers) > 0 && mayDoBetter {
		if err := st.findNumberedPaging(ctx, s, numbers[0]); err != nil {
			return err
		}
	}
	st.tooShort = st.paging.paging == nil && !st.paging.unreachable
	if st.tooShort && pages {
		st.paging.warnings = []string{"The document has parameters for paging, but the API gave no second page by them. Check this when it has more records."}
	}
	st.findKey(s.xml)
	return nil
}

// findNumberedPaging is for APIs that heed a page size only beside a page number, and for those whose links only count
// pages: a run can overlap pages that it numbers itself, and so be sure of a list in one pass.
func (st *apiStream) findNumberedPaging(ctx context.Context, s *sampler, number job.Path) error {
	s.set(number, "1")
	first, err := s.begin(ctx, "")
	if errors.Is(err, errEmpty) || statusOf(err) != 0 {
		return nil
	} else if err != nil {
		return err
	}
	s.paramsDeclared = true
	guess, err := s.findPaging(ctx, first, []string{st.Name})
	if guess.paging != nil && guess.paging.Kind == job.PagingPage {
		st.paging = guess
	}
	return err
}

// wholeListQuery returns the parameters without which the API refuses, or lists only some records, as with state=open.
func wholeListQuery(parameters []openapi.Parameter) (job.JSON, error) {
	var query []member
	for _, p := range parameters {
		all := slices.IndexFunc(p.Values, func(value string) bool { return strings.EqualFold(value, "all") || strings.EqualFold(value, "any") })
		switch value := cmp.Or(p.Default, firstValue(p.Name)); {
		case all >= 0:
			query = append(query, text(p.Name, p.Values[all]))
		case !p.Required:
		case value != "":
			query = append(query, text(p.Name, literal(value)))
		default:
			return "", fmt.Errorf("it needs a value for %s; add it later with `ferry init URL --add FILE`", p.Name)
		}
	}
	return job.JSON(inline("", query...).value), nil
}

func fillPath(path string, values []string) string {
	escaped := collect.Map(values, func(value string) string { return strings.ReplaceAll(url.PathEscape(value), "$", "%24") })
	return openapi.Fill(literal(path), escaped)
}

func statusOf(err error) int {
	if status, ok := errors.AsType[*httpapi.StatusError](err); ok {
		return status.Status
	}
	return 0
}

// visitAll reads the first page for some of the given values of the path's parameters.
func (st *apiStream) visitAll(ctx context.Context, lists [][]string) error {
	var refused error
	answered, most := false, 0
	if st.Conflicts && st.parent != nil {
		st.skips = []int{http.StatusConflict}
	}
	for i, values := range lists[:min(len(lists), mostParents)] {
		if i >= fewParents && most > 1 {
			break
		}
		s := st.base.at(fillPath(st.Path, values), st.query)
		first, err := s.begin(ctx, "")
		switch status := statusOf(err); {
		case err == nil:
			st.visits, answered, most = append(st.visits, visit{values, s, first}), true, max(most, len(first.records))
		case errors.Is(err, errNull):
			answered, st.sendsNull = true, true
		case errors.Is(err, errEmpty):
			answered = true
		case st.parent != nil && (status == http.StatusNotFound || status == http.StatusConflict || status == http.StatusGone):
			if refused = err; !slices.Contains(st.skips, status) {
				st.skips = append(st.skips, status)
			}
		default:
			return err
		}
	}
	if !answered {
		return refused
	}
	return nil
}

// sharePageSizes gives short lists the page size that a long one with the same parameters has shown the API to serve.
func sharePageSizes(streams []*apiStream) {
	for _, long := range streams {
		proven := long.paging.paging
		if proven == nil || proven.SizeParam == nil || len(long.paging.sample) <= proven.Size {
			continue
		}
		for _, short := range streams {
			if p := short.paging.paging; p != nil && !short.tooShort && short.hasTotal && len(short.paging.sample) <= p.Size && p.Kind == proven.Kind && slices.Equal(p.SizeParam, proven.SizeParam) {
				p.Size = proven.Size
			}
		}
	}
}

// pageLike gives a list that is too short to show its paging that of another with the same parameters and the same place for records.
func (st *apiStream) pageLike(others []*apiStream) {
	has := func(parameter job.Path) bool {
		return parameter == nil || slices.ContainsFunc(st.Query, func(p openapi.Parameter) bool { return p.Name == last(parameter) })
	}
	for _, other := range others {
		like := other.paging.paging
		if like == nil || other.tooShort || !has(like.Param) || !has(like.SizeParam) {
			continue
		}
		// Following links does no harm where there are none. But a list of two records that gave no second page ignores its parameters.
		if like.Kind != job.PagingLink && (like.Param == nil || len(st.paging.sample) > 1) {
			continue
		}
		if st.visits == nil {
			st.paging.paging = like
		} else if slices.Equal(st.endpoint.Records, other.endpoint.Records) {
			st.paging.paging, st.paging.warnings = like, nil
			st.paging.reason = "Paging: as for " + other.name + ". This list is too short to confirm it."
		}
	}
}

// guessFromDocument is for a list that is empty today.
func (st *apiStream) guessFromDocument() {
	st.endpoint, st.tooShort = job.Endpoint{Request: job.Request{Method: http.MethodGet}, Format: job.FormatJSON, Records: st.Records}, true
	st.paging.reason = "It has no records today."
	st.paging.warnings = []string{"It had no records, so its paging and its key are guesses from the document: check them when it has some."}
	st.links = st.parentKey()
	if slices.Contains(st.Fields, "id") {
		st.key = append(slices.Clone(st.links), keyColumn{"id", argument{st, job.Path{"id"}}})
	}
}

// findKey adds the parent's key to the records' own, unless that is an id which the sample shows to be the API's as a whole.
// An id that counts from 1 in each parent repeats at once, but a name or a hash may do so only years later.
func (st *apiStream) findKey(xml bool) {
	var all []string
	var own *column
	for _, v := range st.visits {
		all = append(all, v.records...)
	}
	columns := findColumns(st.paging.sample, xml)
	if own = likelyKey(columns, []string{st.Name}); own == nil && st.KeyParameter != "" {
		for _, path := range candidateFields(st.KeyParameter, st.paging.sample) {
			if i := slices.IndexFunc(columns, func(c column) bool { return slices.Equal(c.path, path) && c.distinct() }); i >= 0 && own == nil {
				own = &columns[i]
			}
		}
	}
	everywhere := findColumns(all, xml)
	st.links = st.parentKey()
	for i := range st.links { // A field of the records' own keeps its column.
		st.links[i].name = record.Unique(st.links[i].name, func(name string) bool {
			return slices.ContainsFunc(everywhere, func(c column) bool { return c.name == name })
		})
	}
	if own == nil {
		return
	}
	st.key = []keyColumn{{own.name, argument{st, own.path}}}
	isGlobal := len(st.visits) > 1 && own.name == "id" && slices.ContainsFunc(everywhere, func(c column) bool { return c.name == "id" && c.distinct() })
	if !isGlobal {
		st.key = append(slices.Clone(st.links), st.key...)
	}
}

// parentKey returns the columns that say which parent a row belongs to.
func (st *apiStream) parentKey() (links []keyColumn) {
	if st.parent == nil {
		return nil
	}
	fields := st.arguments
	if st.parent.key != nil {
		fields = nil
		for _, c := range st.parent.key {
			fields = append(fields, c.argument)
		}
	}
	for _, field := range fields {
		links = append(links, keyColumn{record.SnakeCase(singular(field.stream.name) + "_" + strings.Join(field.path, "_")), field})
	}
	return links
}

func singular(noun string) string {
	for _, ending := range [][2]string{{"ies", "y"}, {"sses", "ss"}, {"ches", "ch"}, {"xes", "x"}, {"ss", "ss"}, {"s", ""}} {
		if stem, ok := strings.CutSuffix(noun, ending[0]); ok {
			return stem + ending[1]
		}
	}
	return noun
}

// mirrorsDeletes reports whether the document shows that records go away, alone or with their parent.
func (st *apiStream) mirrorsDeletes() bool {
	return st.key != nil && (st.Deletable || st.parent != nil && st.parent.mirrorsDeletes())
}

func (st *apiStream) keyNames() []string {
	return collect.Map(st.key, func(c keyColumn) string { return c.name })
}

func (st *apiStream) describe() string {
	text := st.name + ": " + st.Path
	if st.parent != nil {
		text += ", for each of " + st.parent.name
	}
	reason, _, _ := strings.Cut(st.paging.reason, " It ended")
	text += ". " + reason
	if st.key == nil {
		text += " No key is evident, so each run replaces all rows."
	} else {
		text += " Key: " + strings.Join(st.keyNames(), ", ") + "."
	}
	if len(st.Others) > 0 {
		text += fmt.Sprintf(" Other lists have this name, such as %s: --pick takes a path too.", st.Others[0].Path)
	}
	return text
}
