package poll

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"ferry/shared/base/blob"
	"ferry/shared/base/lazy"
	"ferry/shared/base/secret"
	"ferry/shared/source"
	"ferry/shared/source/reread"
)

// maxCarried is the longest value that stands in a position itself.
const maxCarried = 2 << 10

var cursorName = lazy.Regexp(`(?i)next|page|cursor|continu|scroll|sync|marker|last|start|offset`)

// position is all that the next request, and the judgement of its reply, depend on.
type position struct {
	blob.Versioned
	Requests int64     `json:"requests"`
	Done     bool      `json:"done,omitempty"`
	Last     time.Time `json:"last,omitzero"` // When the last reply came.

	Carried map[string]value  `json:"carried,omitempty"` // By variable.
	Kept    map[string]string `json:"kept,omitempty"`    // Those that are credentials or long, by their names in the client's keeping.

	Found   bool    `json:"found,omitempty"`  // Some reply has had what the job wants.
	Status  string  `json:"status,omitempty"` // The status fields of that reply.
	History history `json:"history,omitzero"`
	Totals  totals  `json:"tally,omitzero"`

	Passes      reread.State `json:"passes,omitzero"`
	Unconfirmed string       `json:"unconfirmed,omitempty"` // Why a read that is done is not confirmed.
	Reach       source.Reach `json:"reach,omitzero"`        // Of the last pass that reached the end, or of all periods.
	WithEdited  bool         `json:"withEdited,omitempty"`  // As in source.Outcome.

	Paged json.RawMessage `json:"paged,omitempty"` // The position of the paged reader, when it does the work.
}

func (s *poller) restore(ctx context.Context, stored json.RawMessage) error {
	if len(stored) == 0 {
		return nil
	}
	if err := json.Unmarshal(stored, &s.at); err != nil {
		return fmt.Errorf("read the checkpoint: %w", err)
	}
	if s.at.Carried == nil && s.at.Requests > 0 {
		s.at.Carried = map[string]value{}
	}
	for name, key := range s.at.Kept {
		text, err := s.Client.Kept(ctx, key)
		if err != nil {
			return err
		}
		s.at.Carried[name], s.kept[name] = value{Text: text}, keptValue{text, key}
		s.noteCredential(name, text)
	}
	return nil
}

type keptValue struct{ text, key string }

// noteCredential masks a token that the API hands out for the next request.
func (s *poller) noteCredential(name, text string) {
	if isResponse(name) && secret.IsCredentialName(name) && !cursorName().MatchString(name) {
		s.Redactor.Add(text)
	}
}

func (s *poller) store(ctx context.Context) (json.RawMessage, error) {
	at := s.at
	at.Carried, at.Kept = maps.Clone(at.Carried), map[string]string{}
	if at.Done {
		at.Carried = nil
	}
	for name, v := range at.Carried {
		if len(v.Text) <= maxCarried && s.Redactor.String(v.Text) == v.Text {
			continue
		}
		if s.kept[name].text != v.Text {
			key, err := s.Client.Keep(ctx, v.Text)
			if err != nil {
				return nil, fmt.Errorf("store ${%s} for the next request: %w", name, err)
			}
			s.kept[name] = keptValue{v.Text, key}
		}
		at.Kept[name] = s.kept[name].key
		delete(at.Carried, name)
	}
	return json.Marshal(at)
}
