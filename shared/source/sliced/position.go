package sliced

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"ferry/shared/base/fault"
	"ferry/shared/source"
	"ferry/shared/source/paged"
)

// positionVersion follows that of a single listing, which the first release used for slices too.
const positionVersion = 2

// The events that the engine keeps in the journal for itself.
const (
	listed    source.Event = "listed"    // Data is the rows of a query.
	queued    source.Event = "queued"    // Data is the slice for a parent record.
	postponed source.Event = "postponed" // Data is a postponement.
)

// position is what a page's Position holds. Its size does not depend on the number of slices:
// one that has started and is not in Open has ended, and those that are yet to start are in the lists or the journal.
type position struct {
	Version int               `json:"version"`
	Sets    map[string]string `json:"sets,omitempty"` // The versions of the parameter sets that the run started with.
	Levels  []levelCounts     `json:"levels"`
	IDs     int64             `json:"ids"`

	// Of the journal's postponed slices, those before Due are to be tried again, and those before Retried have been opened.
	Due     int `json:"due,omitempty"`
	Retried int `json:"retried,omitempty"`

	Precision precision `json:"precision,omitempty"` // Of the API's times, beside the windows' format.

	paged.Summary
	Open []*slice `json:"open,omitempty"`
}

type levelCounts struct {
	Started int64  `json:"started,omitempty"` // Of the lists' combinations, or of the level's queued slices.
	Read    int64  `json:"read,omitempty"`
	Skipped int64  `json:"skipped,omitempty"`
	Status  string `json:"status,omitempty"` // Of the level's first good reply.
}

var errOtherShape = fault.Permanent(errors.New("the job's children, lists or windows have changed since this run began: start it afresh"))

// encodePosition joins encodings that are kept, since a page changes only one of the open slices.
func (e *engine) encodePosition() (json.RawMessage, error) {
	head, err := json.Marshal(e.state)
	if err != nil {
		return nil, err
	}
	text := append(append(make([]byte, 0, e.positionSize+256), head[:len(head)-1]...), `,"open":[`...)
	for _, l := range e.levels {
		for _, s := range l.open {
			if text[len(text)-1] != '[' {
				text = append(text, ',')
			}
			text = append(text, s.encode()...)
		}
	}
	e.positionSize = len(text)
	return append(text, "]}"...), nil
}

// restore goes back to a position. It returns the rows of the queries that the run has made.
func (e *engine) restore(stored json.RawMessage) (queried map[string][]string, err error) {
	version := int(gjson.GetBytes(stored, "version").Int())
	if err := fault.CheckFormat(version, positionVersion); err != nil {
		return nil, err
	}
	if version < positionVersion {
		return nil, e.restoreFormat1(stored)
	}
	if err := json.Unmarshal(stored, &e.state); err != nil {
		return nil, fault.Permanent(err)
	}
	if len(e.state.Levels) != len(e.levels) {
		return nil, errOtherShape
	}
	if queried, err = e.replayJournal(); err != nil {
		return nil, err
	}
	unfinished := e.state.Open
	for _, s := range e.state.Open {
		e.levels[s.Level].open = append(e.levels[s.Level].open, s)
	}
	for _, l := range e.levels {
		unfinished = append(unfinished, l.queue...)
	}
	for _, p := range e.postponed[e.state.Retried:] {
		unfinished = append(unfinished, p.Slice)
	}
	e.state.Open = nil
	// A round of retries that is under way is the last, or a run with many failures would never end.
	e.mayRetry = e.state.Retried == e.state.Due && e.state.Due < len(e.postponed)
	e.findFailed()
	return queried, e.adopt(unfinished)
}

func (e *engine) replayJournal() (map[string][]string, error) {
	queried, met := map[string][]string{}, make([]int64, len(e.levels))
	if e.o.Journal == nil {
		return queried, nil
	}
	for entry, err := range e.o.Journal {
		if err != nil {
			return nil, err
		}
		switch entry.Event {
		case listed:
			var rows []string
			err = json.Unmarshal(entry.Data, &rows)
			queried[entry.Slice] = rows
		case queued:
			level := gjson.GetBytes(entry.Data, "level").Int()
			if once := gjson.GetBytes(entry.Data, "once"); once.Exists() {
				e.followed.Add(once.Uint())
			}
			if met[level]++; met[level] > e.state.Levels[level].Started {
				s := &slice{}
				err = json.Unmarshal(entry.Data, s)
				e.levels[level].queue = append(e.levels[level].queue, s)
			}
		case postponed:
			var p postponement
			err = json.Unmarshal(entry.Data, &p)
			e.postponed = append(e.postponed, p)
		default:
		}
		if err != nil {
			return nil, fault.Permanent(fmt.Errorf("the journal: %w", err))
		}
	}
	return queried, nil
}

// adopt counts stored slices as unfinished, and lets the halves of one window share what it loaded.
func (e *engine) adopt(unfinished []*slice) error {
	var parts []*loadedPart
	for _, s := range unfinished {
		if len(s.Rows) != len(e.lists) || (s.Window != span{}) != (e.windows != nil && s.Level >= e.windowLevel) {
			return errOtherShape
		}
		s.forgotten = s.Count > 0
		for i, part := range s.Loaded {
			if known := slices.IndexFunc(parts, func(p *loadedPart) bool { return p.Sum == part.Sum && p.Window == part.Window }); known >= 0 {
				s.Loaded[i] = parts[known]
			} else {
				parts = append(parts, part)
			}
		}
		e.hold(s)
	}
	return nil
}
