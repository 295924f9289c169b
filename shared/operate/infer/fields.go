package infer

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"ferry/shared/base/collect"
	"ferry/shared/base/lazy"
	"ferry/shared/job"
	"ferry/shared/source"
	"ferry/shared/source/httpapi"
	"ferry/shared/source/reply"
)

// field is a value that is not an object.
type field struct {
	path  job.Path
	value gjson.Result
}

// leaves returns the fields under a value, apart from those at skip.
func leaves(value gjson.Result, path, skip job.Path) (found []field) {
	for key, child := range members(value, path) {
		at := with(path, key)
		if len(at) < len(skip) && slices.Equal(at, skip[:len(at)]) {
			child = parseEmbedded(child)
		}
		if slices.Equal(at, skip) {
			continue
		}
		if child.IsObject() {
			found = append(found, leaves(child, at, skip)...)
		} else {
			found = append(found, field{at, child})
		}
	}
	return found
}

func fieldsAround(json string, records job.Path) []field {
	if last(records) == job.Wildcard {
		records = records[:len(records)-1]
	}
	if len(records) == 0 {
		return nil
	}
	return leaves(gjson.Parse(json), nil, records)
}

// The plain names of a reply's fields.
var (
	earlierName = lazy.Regexp(`prev|before|start(cursor)?$|^first|^current|^self|sync`)
	linkName    = lazy.Regexp(`next(page)?(link|url|uri|href)$|^next$`)
)

// isEnvelopeName reports whether a plain name is one that stands around records, not in them.
func isEnvelopeName(name string) bool {
	return reply.IsStatusName(name) || slices.ContainsFunc([]*regexp.Regexp{
		reply.PossibleTotalName(), reply.PagesName(), reply.MoreName(), reply.IsLastName(), reply.PossibleNextName(),
		metadataName(), sizeRole.name(), pageRole.name(), offsetRole.name(),
	}, func(pattern *regexp.Regexp) bool { return pattern.MatchString(name) })
}

// name is the field's plain name, with its parent's where it says nothing alone, as in next.href.
func (f field) name() string {
	name := plain(last(f.path))
	if len(f.path) > 1 && slices.Contains([]string{"href", "url", "uri", "link", "value", "token"}, name) {
		return plain(f.path[len(f.path)-2]) + name
	}
	return name
}

// number returns the field as a count, or -1.
func (f field) number() int {
	if n, err := strconv.Atoi(f.value.String()); err == nil && n >= 0 {
		return n
	}
	return -1
}

func (f field) is(flag bool) bool {
	return strings.EqualFold(f.value.String(), strconv.FormatBool(flag))
}

var address = lazy.Regexp(`^(https?://|/|[\w./-]*\?\S*=)`)

func (f field) pointsToNextPage() bool {
	return reply.PossibleNextName().MatchString(f.name()) && !earlierName().MatchString(f.name()) && !f.value.IsArray() && !f.is(true) && !f.is(false) &&
		!slices.Contains([]string{"", "0", "-1"}, f.value.String())
}

func (p page) where(wanted func(field) bool) []field {
	return slices.DeleteFunc(slices.Clone(p.fields), func(f field) bool { return !wanted(f) })
}

func (p page) first(wanted func(field) bool) job.Path { return collect.Find(p.fields, wanted).path }

func (p page) links() []field {
	return p.where(func(f field) bool { return f.pointsToNextPage() && address().MatchString(f.value.Str) })
}

// cursors includes what looks like a relative link, as base64 can. An offset is a cursor only if it is no number.
func (p page) cursors() []field {
	return p.where(func(f field) bool {
		return f.pointsToNextPage() && !strings.Contains(f.value.Str, "://") && (f.number() < 0 || !offsetRole.name().MatchString(f.name()))
	})
}

// total returns the largest count of at least so many records, if there is one.
func (p page) total(least int) (total field) {
	for _, f := range p.fields {
		if reply.PossibleTotalName().MatchString(f.name()) && !reply.PagesName().MatchString(f.name()) && f.number() >= least && f.number() > total.number() {
			total = f
		}
	}
	return total
}

func (p page) pageCount() job.Path {
	return p.first(func(f field) bool { return reply.PagesName().MatchString(f.name()) && f.number() > 1 })
}

func (p page) hasMore(says bool) job.Path {
	return p.first(func(f field) bool { return reply.MoreName().MatchString(f.name()) && f.is(says) })
}

func (p page) isLast(says bool) job.Path {
	return p.first(func(f field) bool { return reply.IsLastName().MatchString(f.name()) && f.is(says) })
}

var (
	nextRelation = lazy.Regexp(`(?i)\brel"?\s*[=:]\s*"?[\w ]*\bnext\b`)
	inLink       = lazy.Regexp(`https?://[^\s<>"]+`)

	// These add to the headers that a run knows.
	possibleTotalHeader = lazy.Regexp(`(?i)total(-?(count|records|results|items))?$`)
	pagesHeader         = lazy.Regexp(`(?i)total-?pages$|page-?count$`)
	cursorHeader        = lazy.Regexp(`(?i)cursor`)
)

func (p page) linkHeader() string { return strings.Join(p.header.Values("Link"), ", ") }

// nextHeader returns the name of a header that may have the next cursor or address, or "".
func (p page) nextHeader() string {
	if name := source.NextHeader(p.header); name != "" {
		return name
	}
	return collect.Find(slices.Sorted(maps.Keys(p.header)), func(name string) bool { return cursorHeader().MatchString(name) && p.header.Get(name) != "" })
}

// names returns the parameters of a page's links and the names of its fields, which often echo parameters.
func (p page) names() (names []string) {
	links := inLink().FindAllString(p.linkHeader(), -1)
	for _, f := range p.fields {
		if address().MatchString(f.value.Str) {
			links = append(links, f.value.Str)
		}
	}
	for _, link := range links {
		names = append(names, slices.Sorted(maps.Keys(queryOf(link)))...)
	}
	for _, f := range p.fields {
		names = append(names, last(f.path))
	}
	return names
}

// signsOfMore returns what a page says about records that are not on it.
func (p page) signsOfMore() (signs []string) {
	note := func(path job.Path, says string) {
		if path != nil {
			signs = append(signs, spell(path)+" "+says)
		}
	}
	total := p.total(len(p.records) + 1)
	note(total.path, fmt.Sprintf("is %d", total.number()))
	note(p.pageCount(), "counts several pages")
	note(p.hasMore(true), "is true")
	note(p.isLast(false), "is false")
	if p.hasMore(false) == nil && p.isLast(true) == nil {
		note(p.first(func(f field) bool {
			return f.pointsToNextPage() || f.value.IsArray() && nextRelation().MatchString(f.value.Raw)
		}), "leads on")
	}
	counting, count := source.HeaderTotal(p.header)
	for _, name := range slices.Sorted(maps.Keys(p.header)) {
		n, _ := strconv.Atoi(p.header.Get(name)) // What is no number counts nothing.
		countsMore := name == counting && int(count) > len(p.records) || possibleTotalHeader().MatchString(name) && n > len(p.records)
		if countsMore || pagesHeader().MatchString(name) && n > 1 || name == p.nextHeader() || name == "Link" && httpapi.NextLink(p.header) != "" {
			signs = append(signs, "the header "+name+" points further")
		}
	}
	return signs
}
