package paged

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"ferry/shared/job"
	"ferry/shared/source/reread"
)

// filterNames may be those of a page number, but as well of a filter, whose value 0 asks for other records.
var filterNames = []string{"p", "current", "from"}

func (c *call) findCounter() parameter {
	for name, value := range gjson.Parse(allParams(c.base)).ForEach {
		mayFilter := slices.Contains(filterNames, strings.ToLower(name.Str)) && !slices.Equal(c.spec.Paging.Param, job.Path{name.Str})
		if value.String() == "1" && reread.IsPosition(name.Str, "1") && !mayFilter {
			return c.locate(job.Path{name.Str})
		}
	}
	return parameter{}
}

// mayHavePageZero reports whether the API may count from 0 while the job counts from 1, with no total to show it.
func (l *listing) mayHavePageZero(s progress) bool {
	startsAtOne := l.rules.numbered() && l.rules.first == 1 || l.counter.given.Exists()
	return startsAtOne && s.reportedTotal() == 0 && !l.rules.ignoreTotal
}

// checkPageZero fails a list, at the end of a pass, that has records before its first page.
func (l *listing) checkPageZero(s progress) error {
	if !l.mayHavePageZero(s) {
		return nil
	}
	remedy := "start at 0 in the request"
	if l.rules.numbered() {
		remedy += `, or with "start": 0 in pagination`
	}
	return l.passes.CheckStart(&l.startCheck, l.fetchPage, remedy)
}

// fetchPage gets one page out of turn, and reports whether it came.
func (l *listing) fetchPage(at int64) (reread.Page, bool) {
	l.abandon()
	defer l.abandon()
	l.start(pageRef{At: at, outOfTurn: true})
	f := l.pending[0]
	<-f.done
	if f.err != nil || f.refusal != nil {
		return reread.Page{}, false
	}
	return reread.Page{Records: reread.Records{Hashes: f.hashes, Keys: f.keys}, Texts: f.records}, true
}
