package openapi

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"ferry/shared/base/collect"
	"ferry/shared/base/lazy"
)

// Collection is a GET that answers with a list of records.
type Collection struct {
	Path    string // Such as /orders/{id}/lines.
	Name    string // Such as lines. Several may have one name.
	Summary string
	Query   []Parameter
	Records []string // The keys that lead to the list in a reply.
	Fields  []string // Of its records, if the document has them.

	// Owner is the path of the record that the list belongs to, such as /orders/{id}. It is empty if Path has no parameter.
	Owner        string
	OwnerIsKnown bool          // Owner has a GET.
	Parents      []*Collection // Those that list such records, the likeliest first.

	KeyParameter string // By which one of its own records is asked for, if it is.
	Deletable    bool   // The API can delete such a record.
	Conflicts    bool   // It may answer 409, as some do for a list that cannot exist yet.

	pattern   string // Of Path.
	record    string // The name of its records' schema.
	creatable bool
}

// Parameter is one of a query.
type Parameter struct {
	Name     string
	Required bool
	Default  string
	Values   []string // Those that it may have, if they are few.
}

var (
	pathParameter = lazy.Regexp(`\{([^{}]*)\}`)
	genericName   = lazy.Regexp(`(?i)^(v?[\d.]*|api|rest|list|search|all|index)$`)
)

// Parameters returns the names of those in a path, in order.
func Parameters(path string) []string {
	return collect.Map(pathParameter().FindAllStringSubmatch(path, -1), func(match []string) string { return match[1] })
}

// Fill replaces the parameters in a path with values, in order.
func Fill(path string, values []string) string {
	i := -1
	return pathParameter().ReplaceAllStringFunc(path, func(string) string {
		i++
		return values[i]
	})
}

// pattern makes paths equal that differ only in the names of their parameters, a final slash or .json.
func pattern(path string) string {
	return strings.TrimSuffix(strings.TrimRight(pathParameter().ReplaceAllString(path, "{}"), "/"), ".json")
}

// Words returns the parts of a path that say what it serves.
func Words(path string) []string {
	return slices.DeleteFunc(strings.Split(pattern(path), "/"), func(part string) bool { return strings.Contains(part, "{") || genericName().MatchString(part) })
}

func lastWord(path string) string {
	if words := Words(path); len(words) > 0 {
		return words[len(words)-1]
	}
	return "records"
}

func (d document) collections() []*Collection {
	items, deletable := map[string]*pathItem{}, map[string]bool{}
	keyParameters := map[string]string{}
	paths := slices.Sorted(maps.Keys(d.Paths))
	paths = slices.DeleteFunc(paths, func(path string) bool { return d.Paths[path] == nil })
	for _, path := range paths {
		item := d.Paths[path]
		if items[pattern(path)] == nil || item.Get.value != nil {
			items[pattern(path)] = item
		}
		if list, isRecord := strings.CutSuffix(pattern(path), "/{}"); isRecord {
			names := Parameters(path)
			if item.Get.value != nil {
				keyParameters[list] = names[len(names)-1]
			}
			if item.Delete.value != nil {
				deletable[list], deletable[d.recordName(item)] = true, true
			}
		}
	}
	var all []*Collection
	for _, path := range paths {
		if c := d.collection(path, d.Paths[path]); c != nil {
			c.KeyParameter = keyParameters[pattern(path)]
			c.Deletable = deletable[pattern(path)] || c.record != "" && deletable[c.record]
			all = append(all, c)
		}
	}
	for _, c := range all {
		if owner := items[pattern(c.Owner)]; c.Owner != "" {
			c.OwnerIsKnown = owner != nil && owner.Get.value != nil
			c.findParents(all, d.recordName(owner))
		}
	}
	return all
}

// recordName returns that of the schema with which a path's GET answers. The item may be nil.
func (d document) recordName(item *pathItem) string {
	if item == nil {
		return ""
	}
	reply, _ := d.reply(item.Get.value)
	_, name := d.resolve(reply)
	return name
}

// notReading matches the last word of a path whose GET does something, or serves no records.
var notReading = lazy.Regexp(`(?i)^(log_?(in|out)|sign_?(in|out)|delete|remove|reset|send|start|stop|run|trigger|revoke|cancel|refresh|purge|clear|sync|health|ping|version|status)([_-]|$)`)

// collection returns nil for a path that is none.
func (d document) collection(path string, item *pathItem) *Collection {
	if item.Get.value == nil || !strings.HasPrefix(path, "/") || notReading().MatchString(lastWord(path)) {
		return nil
	}
	c := &Collection{Path: path, pattern: pattern(path), Name: lastWord(path), Summary: item.Get.value.Summary, creatable: item.Post.value != nil}
	reply, kinds := d.reply(item.Get.value)
	reply, _ = d.resolve(reply)
	records, place := d.recordsIn(reply, 2)
	endsInParameter := strings.HasSuffix(pattern(path), "}")
	switch {
	case records != nil && (!endsInParameter || reply.Items != nil):
		record, name := d.resolve(records)
		c.record, c.Records, c.Fields = name, place, slices.Sorted(maps.Keys(d.properties(record)))
	case endsInParameter, !strings.HasSuffix(c.Name, "s"):
		return nil
	case reply != nil && (len(d.properties(reply)) > 0 || reply.Items != nil || !reply.mayBeObject()):
		return nil
	case kinds != nil && !strings.Contains(strings.Join(kinds, " "), "json"):
		return nil
	} // What is left has a plural for its name, and a reply that is not described.
	if end := strings.LastIndexByte(path, '}'); end >= 0 {
		c.Owner = path[:end+1]
	}
	c.Conflicts = item.Get.value.Responses["409"].value != nil
	for _, p := range d.parameters(item) {
		// In a job, a name such as ${env:KEY} would send that variable to the API.
		if p.In != "query" || strings.Contains(p.Name, "${") || strings.Contains(p.Name, "$[") {
			continue
		}
		values, _ := d.resolve(p.Schema)
		if values == nil {
			values = &schema{Default: p.Default, Enum: p.Enum}
		}
		choices := collect.Map(values.Enum, func(value scalar) string { return string(value) })
		c.Query = append(c.Query, Parameter{Name: p.Name, Required: p.Required, Default: string(values.Default), Values: choices})
	}
	return c
}

// recordsIn returns the schema of the objects that a reply lists, or nil, and the keys that lead to them.
// An object with an id is a record, whatever lists it has.
func (d document) recordsIn(reply *schema, depth int) (*schema, []string) {
	if reply == nil {
		return nil, nil
	}
	if reply.Items != nil {
		if record, _ := d.resolve(reply.Items); record != nil && !record.mayBeObject() {
			return nil, nil
		}
		return reply.Items, nil
	}
	properties := d.properties(reply)
	if depth == 0 || properties["id"] != nil {
		return nil, nil
	}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		inner, _ := d.resolve(properties[name])
		if records, place := d.recordsIn(inner, depth-1); records != nil && !slices.Contains([]string{"errors", "links", "included", "warnings"}, name) {
			return records, append([]string{name}, place...)
		}
	}
	return nil, nil
}

// findParents takes the list that the owner's path is under. Failing that, as for /repos/{owner}/{repo}
// with no /repos, it takes those that have records of the owner's kind or are named like it.
func (c *Collection) findParents(all []*Collection, ownerRecord string) {
	owner, ownerName := pattern(c.Owner), lastWord(c.Owner)
	above := owner
	for strings.HasSuffix(above, "/{}") {
		above = strings.TrimSuffix(above, "/{}")
	}
	for _, other := range all {
		isBelow := strings.HasPrefix(other.pattern, owner)
		if !isBelow && (other.pattern == above || other.Name == ownerName || ownerRecord != "" && other.record == ownerRecord) {
			c.Parents = append(c.Parents, other)
		}
	}
	slices.SortStableFunc(c.Parents, func(a, b *Collection) int {
		return cmp.Or(
			prefer(a.pattern == above, b.pattern == above),
			prefer(a.Name == ownerName, b.Name == ownerName),
			compareLikely(a, b),
		)
	})
}

// compareLikely puts first the list where records are at home, before those that only show some of them.
func compareLikely(a, b *Collection) int {
	return cmp.Or(
		prefer(a.KeyParameter != "", b.KeyParameter != ""),
		prefer(a.creatable, b.creatable),
		cmp.Compare(len(Parameters(b.Path)), len(Parameters(a.Path))),
	)
}

func prefer(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
