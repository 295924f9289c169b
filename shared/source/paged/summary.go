package paged

import (
	"cmp"
	"fmt"
	"slices"

	"ferry/shared/base/fault"
	"ferry/shared/base/secret"
	"ferry/shared/data/record"
	"ferry/shared/job"
	"ferry/shared/source"
	"ferry/shared/source/reply"
)

// Summary is what a source's position keeps of all its listings.
type Summary struct {
	Each    presence        `json:"each,omitempty"`
	Outcome *source.Outcome `json:"outcome,omitempty"` // Of the listings that have ended; nil while all are confirmed.
	Reach   []source.Reach  `json:"reach,omitempty"`   // As in source.Outcome.

	noted []string
}

// presence is whether the records so far had the array that each names. It is empty until there is a record.
type presence string

const (
	neverPresent presence = "never"
	present      presence = "seen"
)

// Count takes note of how a page's listing ended, at a level of the job's requests.
func (s *Summary) Count(p Page, level int) {
	if p.Reach != (source.Reach{}) {
		s.Reach = append(s.Reach, make([]source.Reach, max(level+1-len(s.Reach), 0))...)
		s.Reach[level] = s.Reach[level].And(p.Reach)
	}
	if p.outcome.Status != source.Confirmed {
		s.Outcome = new(s.Result().And(p.outcome))
	}
}

// Load counts a page whose records are loaded, and returns it with them. With each, those are the elements of an array in them.
func (s *Summary) Load(p Page, level int, each job.Path, parent string, redactor *secret.Redactor) (source.Page, error) {
	page := p.Page
	if each == nil {
		page.Records = make([]record.Record, len(p.Texts))
		for i, text := range p.Texts {
			page.Records[i] = record.Record{JSON: text, Parent: parent}
		}
	} else if err := s.unnest(&page, p.Texts, each, redactor); err != nil {
		return page, err
	}
	page.Notes = s.Fresh(p.Notes)
	s.Count(p, level)
	return page, nil
}

func (s *Summary) unnest(page *source.Page, parents []string, each job.Path, redactor *secret.Redactor) error {
	page.Total = 0
	for _, parent := range parents {
		elements, found, err := reply.Elements(parent, each)
		if err != nil {
			return fmt.Errorf("each: %w; the record starts: %s", err, redactor.Excerpt(parent))
		}
		if s.Each = cmp.Or(s.Each, neverPresent); found {
			s.Each = present
		}
		for _, element := range elements {
			page.Records = append(page.Records, record.Record{JSON: element, Parent: parent})
		}
		page.Ended = append(page.Ended, source.SliceEnd{Parent: parent, Params: page.Params})
	}
	return nil
}

// Fresh returns those of some notes that it has not returned before.
func (s *Summary) Fresh(notes []string) (fresh []string) {
	const most = 100 // More than a result keeps.
	for _, note := range notes {
		if len(s.noted) < most && !slices.Contains(s.noted, note) {
			s.noted, fresh = append(s.noted, note), append(fresh, note)
		}
	}
	return fresh
}

// End fails a read in which there were records, and none had the array that each names.
func (s *Summary) End(each job.Path) error {
	if s.Each == neverPresent {
		return fault.Permanent(fmt.Errorf("no record has %q, the array that each names: correct its path", reply.Spell(each)))
	}
	return nil
}

// Result returns the worst outcome of the listings that have ended.
func (s *Summary) Result() source.Outcome {
	outcome := *cmp.Or(s.Outcome, &confirmed)
	outcome.Reach = s.Reach
	return outcome
}
