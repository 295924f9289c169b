package jobfile

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"ferry/shared/base/lazy"
)

// Several tools and forks have a reader of HTTP, each with its own keys. Passing over one of those would
// load other records than the job's author asked for, or call the API without its credential.

// counterparts has, for the folded keys of other readers, the one that httpreader has for the same thing.
var counterparts = map[string]string{
	"url": "httpUrl", "uri": "httpUrl", "apiurl": "httpUrl", "requesturl": "httpUrl", "endpoint": "httpUrl",
	"method": "requestType", "httpmethod": "requestType", "requestmethod": "requestType", "requestmode": "requestType",
	"header": "requestHeader", "headers": "requestHeader", "customheader": "requestHeader",
	"param": "requestParams", "params": "requestParams", "parameters": "requestParams", "reqparams": "requestParams", "query": "requestParams",
	"body": "requestParams", "requestbody": "requestParams",
	"datapath": "resultChannel", "jsonpath": "resultChannel", "resultkey": "resultChannel", "datasubject": "resultChannel", "records": "resultChannel",
	"responsetype": "resultType", "decode": "resultType",
	"requesttimes": "pagination", "startindex": "pagination", "endindex": "pagination", "ispage": "pagination", "pageparams": "pagination",
	"paginator": "pagination", "paging": "pagination",
	"authtype": "auth", "authtoken": "auth", "authusername": "auth", "authpassword": "auth", "token": "auth", "authconfig": "tokenHttpConfig",
}

var (
	// aboutReading matches the folded name of a key that is likely to shape a request, or to pick from its reply.
	aboutReading = lazy.Regexp(`header|cookie|param|body|payload|query|path|url|method|pag(e|ing|ination)|offset|cursor|token|auth([^o]|ori|$)|secret|passw|` +
		`(api|app|access)key|sign(ature)?$|filter|where|datamode|delimiter|charset`)

	// alsoElsewhere are the reader's keys that other parts of a job have too.
	alsoElsewhere = []string{"encoding", "ca", "column", "proxy"}

	csvSyntax = lazy.Regexp(`(?i)delimiter|qualifier|comment|escape`)
)

// isReaderKey reports whether the reader of any dialect has this key.
func isReaderKey(key string) bool {
	return slices.ContainsFunc(parameterKeys[reflect.TypeFor[readerPlugin]()], func(dialect reflect.Type) bool {
		_, declared := shapeOf(dialect).keyed(key)
		return declared
	})
}

// remedyIfHarmful returns the remedy for a key that s does not declare and that would change which records
// are loaded. It is empty for a key that is harmless, such as a note, or one of a template that was left blank.
func remedyIfHarmful(s shape, n *node) string {
	const orComment = `, or start its name with "_comment" to set it aside`
	if n.kind == kindNull || n.kind == 'f' || isEmpty(n) || n.kind == kindObject && len(n.children) == 0 {
		return ""
	}
	_, ofHTTPReader := shapeOf(reflect.TypeFor[dataXKeys]()).keyed(n.key)
	_, hasCounterpart := s.keyed(counterparts[fold(n.key)])
	switch {
	case n.key == "transformer", n.key == "transformSql":
		return `move it to "transformer", beside "reader" and "writer"`
	case n.key == "timeout", n.key == "rateLimit", !isInReader(n.parent) && slices.Contains(alsoElsewhere, n.key):
		return ""
	case !isInReader(n.parent) && ofHTTPReader:
		return `move it into the reader's "parameter"`
	case !isInReader(n.parent):
		return ""
	case hasCounterpart:
		return fmt.Sprintf("it is another reader's key, so use %q", counterparts[fold(n.key)])
	case isReaderKey(n.key) && n.parent.key != "parameter":
		return `move it up to the reader's "parameter"` + orComment
	case isReaderKey(n.key):
		return "it belongs to another kind of reader, so use this one's key for it" + orComment
	case aboutReading().MatchString(fold(n.key)) || !n.scalar():
		return "use one of the reader's own keys for it" + orComment
	}
	return ""
}

// checkCSVConfig refuses the options of ChunJun's CSV parser that change what a value is.
func (p *parser) checkCSVConfig(config *node) {
	if config == nil {
		return
	}
	for _, option := range config.children {
		if csvSyntax().MatchString(option.key) {
			p.fail(option, `%q would change what is read, and has no effect here: remove it, and give a separator as "csvDelimiter"`, clip(option.key))
		}
	}
}

func isInReader(n *node) bool {
	return n.parent != nil && (n.key == "reader" || isInReader(n.parent))
}

// isOtherPlugin reports, as an error too, whether a job is written for another fork's httpreader. Those have
// "url" where this one has "httpUrl", and none of the keys by which Addax's and ChunJun's are known.
func (p *parser) isOtherPlugin(content *contentKeys) bool {
	parameter := content.Reader.Parameter
	if dialect(content) != dataX || parameter.kind != kindObject || parameter.member("httpUrl") != nil {
		return false
	}
	var renames []string
	hasAddress := false
	for _, n := range parameter.children {
		if own := counterparts[fold(n.key)]; own != "" {
			renames, hasAddress = append(renames, fmt.Sprintf("%q for %q", own, n.key)), hasAddress || own == "httpUrl"
		}
	}
	if hasAddress {
		p.fail(parameter, `this job is for another plugin that is also called httpreader: Ferry runs the one with "httpUrl", and Addax's and ChunJun's. `+
			"To port it, write %s", strings.Join(renames, ", "))
	}
	return hasAddress
}
