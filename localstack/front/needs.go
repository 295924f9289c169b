package front

import (
	"cmp"
	"encoding/xml"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"ferry/localstack/iam"
	"ferry/localstack/template"
	"ferry/localstack/wire"
	"ferry/shared/base/collect"
)

type keys = map[string][]string

// needs translates a call into what IAM is asked, as AWS's Service Authorization Reference has it.
func needs(r wire.Request, table template.Table) []iam.Request {
	on := func(resource string, context keys) []iam.Request {
		return []iam.Request{{Action: r.Service + ":" + r.Action, Resource: resource, Context: context}}
	}
	switch r.Service {
	case "dynamodb":
		return tableNeeds(r, table)
	case "s3":
		return objectNeeds(r)
	case "events":
		return eventNeeds(r)
	case "sts":
		return roleNeeds(r)
	case "lambda":
		if r.Action == "Invoke" {
			return []iam.Request{{Action: "lambda:InvokeFunction", Resource: wire.ARN("lambda", "function:"+r.Function())}}
		}
	case "sns":
		return on(r.Form().Get("TopicArn"), nil)
	case "ses":
		from := r.Form().Get("Source")
		return on("arn:aws:ses:"+r.Region+":"+wire.Account+":identity/"+from, keys{"ses:FromAddress": {from}})
	case "secretsmanager":
		return on(arnOf(r.Get("SecretId").Str, "secretsmanager", "secret:", "-AbCdEf"), nil)
	case "ssm":
		var all []iam.Request
		for _, name := range r.Get("[Name,Path,Names].@flatten").Array() {
			all = append(all, on(arnOf(name.Str, "ssm", "parameter", ""), nil)...)
		}
		if all != nil {
			return all
		}
	}
	return on("*", nil)
}

// arnOf returns the ARN of a resource that a call gives by ARN or by name.
func arnOf(name, service, prefix, suffix string) string {
	if strings.HasPrefix(name, "arn:") {
		return name
	}
	return wire.ARN(service, prefix+name+suffix)
}

var equality = regexp.MustCompile(`(#?\w+)\s*=\s*(:\w+)`)

func tableNeeds(r wire.Request, table template.Table) []iam.Request {
	var all []iam.Request
	for _, op := range operations(r) {
		need := iam.Request{Action: "dynamodb:" + op.action, Resource: wire.ARN("dynamodb", "table/"+op.table)}
		index, _ := table.Index(op.Get("IndexName").Str)
		if index.IndexName != "" {
			need.Resource += "/index/" + index.IndexName
		}
		partition := index.KeySchema[0].AttributeName
		leading := op.item().Get(partition)
		for _, m := range equality.FindAllStringSubmatch(op.Get("KeyConditionExpression").Str, -1) {
			if cmp.Or(op.Get("ExpressionAttributeNames").Map()[m[1]].Str, m[1]) == partition {
				leading = op.Get("ExpressionAttributeValues").Map()[m[2]]
			}
		}
		if leading.Exists() {
			need.Context = keys{"dynamodb:LeadingKeys": {leading.Get("*").Str}}
		}
		all = append(all, need)
	}
	return all
}

func objectNeeds(r wire.Request) []iam.Request {
	bucket, key := r.Object()
	on := func(action, key string) iam.Request {
		return iam.Request{Action: "s3:" + action, Resource: "arn:aws:s3:::" + bucket + "/" + key}
	}
	switch r.Action {
	case "ListObjectsV2":
		return []iam.Request{listBucket(bucket, r.URL.Query().Get("prefix"))}
	case "GetObject", "HeadObject":
		return []iam.Request{on("GetObject", key)}
	case "PutObject", "PostObject": // The latter starts and completes multipart uploads.
		if r.Header.Get("If-Match") != "" {
			return []iam.Request{on("PutObject", key), on("GetObject", key)}
		}
		return []iam.Request{on("PutObject", key)}
	case "DeleteObjects":
		var listed struct{ Object []struct{ Key string } }
		if xml.Unmarshal(r.Body, &listed) == nil {
			var all []iam.Request
			for _, object := range listed.Object {
				all = append(all, on("DeleteObject", object.Key))
			}
			return all
		}
	}
	return []iam.Request{on(r.Action, key)}
}

func listBucket(bucket, prefix string) iam.Request {
	return iam.Request{Action: "s3:ListBucket", Resource: "arn:aws:s3:::" + bucket, Context: keys{"s3:prefix": {prefix}}}
}

func eventNeeds(r wire.Request) []iam.Request {
	need := iam.Request{Action: "events:" + r.Action, Resource: wire.ARN("events", "rule/"+r.Get("[Name,Rule].0").Str)}
	switch r.Action {
	case "ListRules":
		need.Resource = "*"
	case "DescribeEventBus":
		need.Resource = arnOf(r.Get("Name").Str, "events", "event-bus/", "")
	case "PutTargets":
		need.Context = keys{"events:TargetArn": texts(r.Get("Targets.#.Arn"))}
	case "PutEvents":
		var all []iam.Request
		for _, entry := range r.Get("Entries").Array() {
			need.Resource = arnOf(cmp.Or(entry.Get("EventBusName").Str, "default"), "events", "event-bus/", "")
			need.Context = keys{"events:source": {entry.Get("Source").Str}}
			all = append(all, need)
		}
		return all
	}
	return []iam.Request{need}
}

func roleNeeds(r wire.Request) []iam.Request {
	form, context := r.Form(), keys{}
	for key, value := range sessionTags(form) {
		context["aws:TagKeys"] = append(context["aws:TagKeys"], key)
		context["aws:RequestTag/"+key] = []string{value}
	}
	all := []iam.Request{{Action: "sts:" + r.Action, Resource: form.Get("RoleArn"), Context: context}}
	if len(context) > 0 {
		all = append(all, iam.Request{Action: "sts:TagSession", Resource: form.Get("RoleArn"), Context: context})
	}
	return all
}

func texts(array gjson.Result) []string {
	return collect.Map(array.Array(), func(item gjson.Result) string { return item.Str })
}
