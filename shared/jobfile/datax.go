package jobfile

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"ferry/shared/job"
)

type dataXKeys struct {
	URL     string     `key:"httpUrl" is:"required" use:"url" doc:"The address of the API. For a web service, that of its WSDL."`
	Method  string     `key:"requestType" enum:"GET|POST|PUT|PATCH|webservice=soap" doc:"Default: GET."`
	Params  *node      `key:"requestParams" use:"json" doc:"The query of a GET, or else the body: JSON, or a form when requestHeader says so. For a web service, its arguments in order."`
	Header  []pairKeys `key:"requestHeader" use:"header" doc:"Headers."`
	Format  job.Format `key:"resultType" enum:"json|jsonl=ndjson=jsonlines|xml|csv|text" doc:"How replies are written. Default: json."`
	Records job.Path   `key:"resultChannel" doc:"Where a reply keeps its records. Default: it is the record, or the list of them."`

	Columns       []columnKeys `key:"column" is:"required" doc:"The values to take from each record."`
	CaseSensitive *bool        `key:"columnCaseSensitivity" doc:"false matches fields in any letter case."`

	Pageable    bool            `key:"isPageable" doc:"Reads every page, by number."`
	PageChannel job.Path        `key:"resultPageChannel" doc:"The object of the reply that has the fields of pageResultConfig."`
	PageRequest pageRequestKeys `key:"pageRequestConfig" doc:"The names of the paging parameters. Their first values are those in requestParams, else 1 and 100."`
	PageResult  pageResultKeys  `key:"pageResultConfig" doc:"The names of the paging fields of a reply."`

	Login   *loginKeys  `key:"tokenHttpConfig" doc:"A request that fetches a token."`
	Publish publishKeys `key:"redisParamsConfig" doc:"Stores fields of each record for the redis() parameters of other jobs."`
	soapKeys
	readerKeys
}

type pageRequestKeys struct {
	Number string `key:"pageNumField" doc:"The page number."`
	Size   string `key:"pageSizeField" doc:"The page size."`
}

type pageResultKeys struct {
	Current job.Path `key:"currentPageField" doc:"The page number."`
	Size    job.Path `key:"pageSizeField" doc:"The page size."`
	Pages   job.Path `key:"pagesNumField" doc:"The count of pages."`
	Total   job.Path `key:"totalField" doc:"The count of all records."`
	Records string   `key:"recordsField" doc:"The records, when resultChannel leads to the page object."`
}

type loginKeys struct {
	URL       string        `key:"httpUrl" is:"required,secret" use:"url" doc:"The address to log in at."`
	Method    string        `key:"requestType" enum:"GET|POST|PUT" doc:"Default: POST with requestParams, else GET."`
	Params    *node         `key:"requestParams" is:"secret" use:"json" doc:"The query or the body."`
	Header    []pairKeys    `key:"requestHeader" use:"header" doc:"Headers."`
	TokenPath job.Path      `key:"tokenColumn" doc:"The field of the reply that has the token. Default: the whole reply."`
	InHeader  *bool         `key:"inHeader" doc:"false sends the token as a parameter."`
	Name      string        `key:"tokenKey" doc:"The header or parameter that carries it. Default: Authorization."`
	Prefix    string        `key:"tokenValuePrefix" use:"text" doc:"Text to put before it, such as Bearer and a space."`
	CacheKey  string        `key:"redisKey" doc:"Jobs share a token only if this is the same."`
	TTL       time.Duration `key:"redisTimeOut" is:"signed" unit:"s" doc:"How long it is kept. Default: 2d."`

	_ struct{} `key:"resultType"`
}

type publishKeys struct {
	Enabled bool          `key:"isEnable" doc:"Switches it on."`
	Name    string        `key:"paramsKey" use:"text" doc:"The name of the set."`
	Columns []columnKeys  `key:"column" doc:"The fields to store."`
	Key     []string      `key:"key" use:"verbatim" doc:"Those of the fields that identify a record. With them, the set is kept whole: an incremental run adds to it, and a read must be confirmed."`
	TTL     time.Duration `key:"ttlTime" is:"signed" unit:"s" doc:"How long the set is good for. Default, and -1: until it is replaced."`
}

type soapKeys struct {
	Operation    string `key:"wsMethod" use:"text" doc:"The operation of the web service."`
	Namespace    string `key:"wsTargetNamespace" use:"text" doc:"The target namespace of its WSDL."`
	Service      string `key:"wsServiceName" use:"text" doc:"The service, when the WSDL has several."`
	Version      string `key:"wsVersion,soapVersion" enum:"1.1|1.2" doc:"The SOAP version. Default: the first that the WSDL offers."`
	SOAPHeader   *node  `key:"wsHeader,soapHeader" use:"json" doc:"SOAP header elements, as an object."`
	Username     string `key:"wsUsername" use:"text" doc:"The user of a WS-Security UsernameToken."`
	Password     string `key:"wsPassword" is:"secret" use:"text" doc:"Its password."`
	PasswordType string `key:"wsPasswordType" enum:"text=PasswordText|digest=PasswordDigest" doc:"Default: text."`
}

func (p *parser) dataXReader(n *node) job.Reader {
	keys := new(dataXKeys)
	p.decodeInto(keys, n)
	r := job.Reader{
		Endpoint:   job.Endpoint{Format: cmp.Or(keys.Format, job.FormatJSON), Records: orNil(keys.Records), RecordsField: keys.PageResult.Records},
		Columns:    p.columns(keys.Columns, &keys.readerKeys),
		AllFields:  slices.ContainsFunc(keys.Columns, isAllFields),
		IgnoreCase: !valueOr(keys.CaseSensitive, true),
	}
	if keys.Method == "webservice" {
		r.Request, r.SOAP = p.request(http.MethodPost, &keys.URL, keys.Header, mergeArguments(keys.Params)), p.soap(&keys.soapKeys)
	} else {
		r.Request = p.request(keys.Method, &keys.URL, keys.Header, keys.Params)
		if keys.Operation != "" && !p.given(&keys.Method) {
			p.reject(&keys.Operation, `this is for web services: add "requestType": "webservice"`)
		}
	}
	if keys.Pageable {
		r.Paging = p.dataXPaging(keys, &r.Endpoint)
	} else if keys.PageRequest.Number != "" && !p.given(&keys.Pageable) && keys.Pagination == nil {
		p.warn(p.at(&keys.PageRequest), `only the first page is read: add "isPageable": true to read them all`)
	}
	if keys.Login != nil {
		r.Client.Login = p.login(keys.Login)
	}
	if publish := &keys.Publish; publish.Enabled {
		r.Publish = &job.ParamSet{Name: publish.Name, Columns: p.columns(publish.Columns, &keys.readerKeys), Key: publish.Key, TTL: publish.TTL}
		for i, name := range publish.Key {
			if !slices.Contains(job.ColumnNames(r.Publish.Columns), name) {
				p.reject(&publish.Key[i], `%q is not in the set's "column": add it there`, clip(name))
			}
		}
		if slices.ContainsFunc(publish.Columns, isAllFields) {
			p.reject(&publish.Columns, "a parameter set cannot take *: name its fields")
		} else if (publish.Name == "" || len(publish.Columns) == 0) && !p.failedWithin(p.at(publish)) {
			p.reject(publish, `a parameter set needs "paramsKey" and "column": add them`)
		}
	}
	p.finishReader(&r, &keys.readerKeys)
	return r
}

// mergeArguments makes one object of a web service's list of objects.
func mergeArguments(list *node) *node {
	if list == nil || list.kind != kindArray || slices.ContainsFunc(list.children, func(c *node) bool { return c.kind != kindObject }) {
		return list
	}
	merged := &node{kind: kindObject}
	for _, argument := range list.children {
		merged.children = append(merged.children, argument.children...)
	}
	return merged
}

func (p *parser) soap(keys *soapKeys) *job.SOAP {
	if keys.Operation == "" && !p.failedWithin(p.at(&keys.Operation)) {
		p.reject(&keys.Operation, `a web service needs "wsMethod": add the name of the operation to call`)
	}
	if keys.SOAPHeader != nil && keys.SOAPHeader.kind != kindObject {
		p.fail(keys.SOAPHeader, `expected an object, not %s: write {"Element": {"field": "value"}}`, keys.SOAPHeader.describe())
	}
	return &job.SOAP{
		Method: keys.Operation, Namespace: keys.Namespace, Service: keys.Service, Version: keys.Version,
		Header: keys.SOAPHeader.json(), Username: keys.Username, Password: keys.Password, PasswordDigest: keys.PasswordType == "digest",
	}
}

func (p *parser) dataXPaging(keys *dataXKeys, e *job.Endpoint) *job.Paging {
	if keys.PageRequest.Number == "" && keys.Pagination == nil && !p.misspeltWithin(p.at(keys)) {
		p.reject(&keys.Pageable, `paging needs the name of the page number: add "pageRequestConfig": {"pageNumField": ..., "pageSizeField": ...}`)
	}
	inPage := func(field job.Path) job.Path {
		if len(field) == 0 {
			return nil
		}
		return slices.Concat(keys.PageChannel, field)
	}
	result := keys.PageResult
	return &job.Paging{
		Kind: job.PagingPage, Param: p.paramPath(&keys.PageRequest.Number, e, false), SizeParam: p.paramPath(&keys.PageRequest.Size, e, false),
		TotalPath: inPage(result.Total), PagesPath: inPage(result.Pages), CurrentPath: inPage(result.Current), SizePath: inPage(result.Size),
	}
}

// defaultTokenTTL is DataX httpreader's.
const defaultTokenTTL = 48 * time.Hour

func (p *parser) login(keys *loginKeys) *job.Login {
	method := keys.Method
	if method == "" && keys.Params != nil {
		method = http.MethodPost
	}
	p.hideLoginHeaders(keys.Header)
	return &job.Login{
		Request: p.request(method, &keys.URL, keys.Header, keys.Params), TokenPath: orNil(keys.TokenPath),
		CacheKey: keys.CacheKey, TTL: cmp.Or(keys.TTL, defaultTokenTTL),
		InHeader: valueOr(keys.InHeader, true), Name: cmp.Or(keys.Name, "Authorization"), Prefix: keys.Prefix,
	}
}

// hideLoginHeaders marks the headers of a login as credentials, but for those that only say how it is written.
func (p *parser) hideLoginHeaders(header []pairKeys) {
	for i := range header {
		if !slices.Contains([]string{"contenttype", "accept"}, fold(header[i].Name)) {
			markSecret(p.at(&header[i]))
		}
	}
}
