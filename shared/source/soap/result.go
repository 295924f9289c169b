package soap

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"ferry/shared/data/xmljson"
	"ferry/shared/job"
)

// Result returns the operation's return value as JSON (see xmljson.Element.JSON), or a *Fault.
//
// The return value is the reply's one member or, if the WSDL declares several, an object of
// them. It is always an array if the WSDL says that it repeats.
func (o *Operation) Result(body string) (json string, err error) {
	content, err := openEnvelope(body)
	if err != nil {
		return "", err
	}
	if f := faultIn(content); f != nil {
		return "", f.classified()
	}
	if !content.First().Exists() {
		return "", errors.New("the reply's SOAP body is empty")
	}
	if wrapper := o.output.wrapper; wrapper.name.local != "" {
		content = content.First()
		// In rpc style the name means nothing.
		if !o.rpc && wrapper.complex.Exists() && !strings.EqualFold(content.Name(), wrapper.name.local) && content.Name() != o.spec.Method+"Response" {
			return "", fmt.Errorf("the reply's SOAP body holds <%.60s>, not <%s>", content.Name(), wrapper.name.local)
		}
	}
	if json, err = o.returnValue(content); err != nil {
		return "", fmt.Errorf("read the SOAP reply: %w", err)
	}
	return json, nil
}

func (o *Operation) returnValue(response xmljson.Element) (string, error) {
	onlyOutput, declared := o.onlyOutput()
	name, arrays := onlyOutput.name.local, o.arrays
	if value := response.Child(name); !declared || !value.Exists() {
		// Servers depart from the declared name, and in rpc style they may.
		value = response.First()
		if value.Name() == "result" && value.Space() == "http://www.w3.org/2003/05/soap-rpc" {
			_, named := value.Resolve(value.Text())
			value = response.Child(named)
		}
		switch conventional := o.isReturnName(value.Name()); {
		case !declared && (!conventional || !o.output.members.open || len(o.output.members.fields) > 0):
			return response.JSON(arrays...)
		case value.Exists() && !conventional && !o.rpc:
			return "", fmt.Errorf("it holds <%.60s> where the WSDL declares <%s>", value.Name(), name)
		case slices.Contains(arrays, name):
			arrays = append(slices.Clip(arrays), value.Name())
		}
		name = value.Name()
	}
	if onlyOutput.repeated || len(slices.Collect(response.All(name))) > 1 {
		return response.AllJSON(name, arrays...)
	}
	return response.Child(name).JSON(arrays...)
}

// onlyOutput returns the reply's only member, if the WSDL says that it has only one.
func (o *Operation) onlyOutput() (field, bool) {
	if s := o.output.members; len(s.fields) == 1 && !s.fields[0].attribute && !s.open {
		return s.fields[0], true
	}
	return field{}, false
}

func (o *Operation) isReturnName(name string) bool {
	return name == "return" || name == o.spec.Method+"Result" || name == o.spec.Method+"Return"
}

// Inside returns e with its paths into the reply made to start inside the return value.
// People write paths from the XML that they see: from the envelope down, and with the
// name of an encoded array's items.
func (o *Operation) Inside(e job.Endpoint) job.Endpoint {
	e.Records = o.path(e.Records)
	if onlyOutput, ok := o.onlyOutput(); ok && len(e.Records) == 0 && e.RecordsField == onlyOutput.name.local && len(o.path(job.Path{e.RecordsField})) == 0 {
		e.RecordsField = ""
	}
	if e.SuccessWhen != nil {
		e.SuccessWhen = &job.Condition{Path: o.path(e.SuccessWhen.Path), Equals: e.SuccessWhen.Equals}
	}
	if e.Paging != nil {
		p := *e.Paging
		for _, path := range []*job.Path{&p.TotalPath, &p.PagesPath, &p.CurrentPath, &p.SizePath, &p.NextPath, &p.HasMorePath, &p.IsLastPath} {
			*path = o.path(*path)
		}
		e.Paging = &p
	}
	return e
}

func (o *Operation) path(path job.Path) job.Path {
	if len(path) == 0 {
		return path
	}
	unprefixed := func(key string) string { return key[strings.IndexByte(key, ':')+1:] }
	outer, s := []string{"Envelope", "Body", o.output.wrapper.name.local}, o.output.members
	onlyOutput, declared := o.onlyOutput()
	if declared {
		outer, s = append(outer, onlyOutput.name.local), o.wsdl.shapeOf(onlyOutput)
	}
	has := func(s shape, key string) bool {
		return slices.ContainsFunc(s.fields, func(f field) bool { return f.name.local == key })
	}
	for len(path) > 0 {
		key := unprefixed(path[0])
		outside := slices.Contains(outer, key) || (declared || s.open) && o.isReturnName(key)
		if has(s, key) || !outside {
			break
		}
		path = path[1:]
	}
	inside := job.Path{}
	for _, key := range path {
		if s.item != nil {
			if s = o.wsdl.shapeOf(*s.item); !has(s, unprefixed(key)) && (!s.open || key == "item") && xmljson.IsName(unprefixed(key)) {
				continue
			}
		}
		inside = append(inside, key)
		if i := s.index(unprefixed(key)); i >= 0 {
			s = o.wsdl.shapeOf(s.fields[i])
		} else {
			s = shape{}
		}
	}
	return inside
}

// openEnvelope returns a reply's Body.
func openEnvelope(body string) (xmljson.Element, error) {
	root, err := xmljson.Parse(rootPart(body))
	if err != nil {
		return root, fmt.Errorf("the reply is not a SOAP message: %w", err)
	}
	if !root.IsEnvelope() || !root.Child("Body").Exists() {
		return root, fmt.Errorf("the reply is <%.60s>, not a SOAP envelope with a body", root.Name())
	}
	return root.Child("Body"), nil
}

// rootPart takes the envelope out of a multipart message, which a server with MTOM sends even when it has no attachment.
func rootPart(body string) string {
	boundary, rest, _ := strings.Cut(strings.TrimLeft(body, "\r\n"), "\r\n")
	if !strings.HasPrefix(boundary, "--") {
		return body
	}
	_, rest, _ = strings.Cut(rest, "\r\n\r\n")
	part, _, _ := strings.Cut(rest, "\r\n"+boundary)
	return part
}
