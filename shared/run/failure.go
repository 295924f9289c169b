package run

import (
	"cmp"

	"ferry/shared/base/fault"
	"ferry/shared/base/lazy"
)

// setError records why the run, or its last attempt, did not succeed. Nil clears it.
func (r *Run) setError(err error) {
	r.Error, r.Failure = "", fault.Explanation{}
	if err == nil {
		return
	}
	r.Error = cut(fault.CauseFirst(err).Error(), maxError)
	if e := fault.Explain(err); e != (fault.Explanation{Cause: e.Cause}) {
		r.Failure = fault.Explanation{Cause: cut(e.Cause, maxError/2), Place: cut(e.Place, maxError/4), Remedy: cut(e.Remedy, maxError/4), Kind: e.Kind}
	}
}

// placeFirst matches an error that was stored as text alone and has its request before its cause, as in
// "page 2: GET https://example.com/a failed 6 times: HTTP 502".
var placeFirst = lazy.Regexp(`(?s)^((?:.*?: )??(?:GET|POST|PUT|PATCH|DELETE) https?://\S+?(?: failed \d+ times)?): (.+)$`)

// Explanation returns the run's error in parts.
func (r *Run) Explanation() fault.Explanation {
	if parts := placeFirst().FindStringSubmatch(r.Error); parts != nil && r.Failure.Cause == "" {
		return fault.Explanation{Cause: parts[2], Place: parts[1]}
	}
	return cmp.Or(r.Failure, fault.Explanation{Cause: r.Error})
}
