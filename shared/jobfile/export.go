package jobfile

import (
	"cmp"
	"net/http"
	"time"

	"ferry/shared/job"
)

const defaultExportTimeout = 24 * time.Hour

type exportKeys struct {
	Start exportRequestKeys `key:"start" is:"required" doc:"The request that orders the export."`
	Poll  exportPollKeys    `key:"poll" is:"required" doc:"The request that asks whether it is ready."`
}

type exportRequestKeys struct {
	URL    string     `key:"httpUrl,url" is:"required,short" use:"url" doc:"The address."`
	Method string     `key:"requestType,method" enum:"GET|POST|PUT" doc:"Default: POST to start, and GET to poll."`
	Params *node      `key:"requestParams" use:"json" doc:"The query of a GET, or else the body."`
	Header []pairKeys `key:"requestHeader" use:"header" doc:"Headers. Default: the reader's."`
}

type exportPollKeys struct {
	exportRequestKeys
	Ready   *matchKeys    `key:"readyWhen" doc:"What the reply says once the export is ready. Default: any status but 202."`
	Failed  *matchKeys    `key:"failedWhen" doc:"What it says when the export has failed, besides words such as failed at readyWhen's path."`
	Every   time.Duration `key:"every" unit:"s" doc:"The pause between polls. Default: a second at first, growing to 5m."`
	Timeout time.Duration `key:"timeout" unit:"s" doc:"How long the export may take. Default: 1d."`
}

type matchKeys struct {
	Path   job.Path `key:"path" is:"required,short" doc:"The field of the reply, such as status."`
	Equals []string `key:"equals" use:"verbatim" doc:"The values that count. Default: any but null, false and empty text."`
}

func (keys *matchKeys) match() *job.Match {
	if keys == nil {
		return nil
	}
	return &job.Match{Path: keys.Path, Values: keys.Equals}
}

// export makes the request that orders an export the endpoint's own, since it is the one that says which records are wanted.
func (p *parser) export(e *job.Endpoint, keys *exportKeys) {
	if e.SOAP != nil {
		p.reject(keys, "an export is ordered by a plain HTTP request, not by a web service's operation: remove one of the two")
		return
	}
	request := func(keys *exportRequestKeys, method string) job.Request {
		r := p.request(cmp.Or(keys.Method, method), &keys.URL, keys.Header, keys.Params)
		if keys.Header == nil {
			r.Header = e.Request.Header
		}
		return r
	}
	poll := &keys.Poll
	e.Export = &job.Export{
		Poll: request(&poll.exportRequestKeys, http.MethodGet), Result: e.Request,
		Ready: poll.Ready.match(), Failed: poll.Failed.match(), Every: poll.Every, Timeout: cmp.Or(poll.Timeout, defaultExportTimeout),
	}
	e.Request = request(&keys.Start, http.MethodPost)
	e.Request.OnReply = e.Export.Result.OnReply
}
