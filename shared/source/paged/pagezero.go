package paged

import "ferry/shared/source/reread"

// mayHavePageZero reports whether the API may count from 0 while the job counts from 1, with no total to show it.
func (l *listing) mayHavePageZero(s progress) bool {
	return l.rules.numbered() && l.rules.first == 1 && s.reportedTotal() == 0 && !l.rules.ignoreTotal
}

// checkPageZero fails a list, at the end of a pass, that has records before its first page.
func (l *listing) checkPageZero(s progress) error {
	if !l.mayHavePageZero(s) {
		return nil
	}
	return l.passes.CheckStart(&l.startCheck, l.fetchPage, `start at 0, in the request or with "start": 0 in pagination`)
}

// fetchPage gets one page out of turn, and reports whether it came.
func (l *listing) fetchPage(at int64) (reread.Page, bool) {
	l.abandon()
	defer l.abandon()
	l.start(pageRef{At: at})
	f := l.pending[0]
	<-f.done
	if f.err != nil || f.refusal != nil {
		return reread.Page{}, false
	}
	return reread.Page{Records: reread.Records{Hashes: f.hashes, Keys: f.keys}, Texts: f.records}, true
}
