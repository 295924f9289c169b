package run

import (
	"context"
	"encoding/json"
	"fmt"

	"ferry/shared/base/blob"
	"ferry/shared/base/collect"
	"ferry/shared/base/secret"
)

// EventFolder is where an owner's files hold the credentials that events have brought. Operators cannot read it.
const EventFolder = "private/events/"

// HideCredentials moves those of an event's fields that the job uses as credentials out of a request and into
// the owner's files, so that the run holds none.
func (p *DeployedJob) HideCredentials(ctx context.Context, files blob.Store, req *Request) error {
	hidden := map[string]string{}
	for _, name := range p.EventCredentials {
		if value, ok := req.Literals[name]; ok {
			hidden[name], req.Literals[name] = value, secret.Mask
		}
	}
	if len(hidden) == 0 {
		return nil
	}
	req.Hidden = blob.Segment(p.ID) + "/" + Stamp(req.Cyctime) + "-" + tagOf(req.Once)
	data, _ := json.Marshal(hidden) // It is a map of strings.
	return files.Put(ctx, EventFolder+req.Hidden, data)
}

// RevealCredentials returns a run's literals with the credentials that HideCredentials took out, and has them masked.
func RevealCredentials(ctx context.Context, files blob.Store, literals map[string]string, hidden string, redactor *secret.Redactor) (map[string]string, error) {
	if hidden == "" {
		return literals, nil
	}
	data, _, err := files.Get(ctx, EventFolder+hidden)
	var credentials map[string]string
	if err == nil {
		err = json.Unmarshal(data, &credentials)
	}
	if err != nil {
		return nil, fmt.Errorf("read the credentials of the run's event: %w", err)
	}
	revealed := collect.Merge(literals)
	for name, value := range credentials {
		revealed[name] = value
		redactor.Add(value)
	}
	return revealed, nil
}
