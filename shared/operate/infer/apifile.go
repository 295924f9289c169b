package infer

import (
	"encoding/json"
	"slices"
	"strings"

	"ferry/shared/base/collect"
	"ferry/shared/base/secret"
	"ferry/shared/operate/openapi"
)

// apiFile writes a source with several streams. What most of them have in common stands once, at the top.
func apiFile(asYAML bool, name string, input *userInput, streams []*apiStream, redactor *secret.Redactor) string {
	shared := sharedMembers(name, input.database)
	for i := range shared {
		shared[i].comments = nil
	}
	request := requestMembers(input.request, input.request.Method)
	request[0].key = "baseUrl"
	shared = slices.Insert(shared, 1, request...)

	list := make([]member, len(streams))
	for i, st := range streams {
		list[i] = nested(st.name, st.members()...)
		list[i].wrapped = true
		for _, note := range append([]string{st.paging.blocker}, st.paging.warnings...) {
			list[i].comments = append(list[i].comments, safeLine(redactor, note))
		}
	}
	for _, key := range []string{"resultChannel", "pagination", "primaryKey", "deletes"} {
		shared = append(shared, share(list, key))
	}
	head := []string{"Drafted by ferry init from an OpenAPI document. " + scheduleNote(asYAML)}
	return render(asYAML, head, append(shared, nested("streams", list...))...)
}

func (st *apiStream) members() []member {
	var keys []member
	placeholders := collect.Map(st.arguments, argument.placeholder)
	if st.parent != nil {
		keys = append(keys, text("parent", st.parent.name))
	}
	e := st.endpoint
	e.Request.URL, e.Request.Header, e.Request.Params = openapi.Fill(literal(st.Path), placeholders), nil, st.query
	keys = append(keys, findings{endpoint: e}.request()...)
	if len(e.Records) > 0 {
		keys = append(keys, text("resultChannel", literal(spell(e.Records))))
	}
	keys = append(keys, st.paging.member(), keyMember(st.keyNames()))
	if st.mirrorsDeletes() {
		keys = append(keys, text("deletes", "remove"))
	}
	var rules []string
	if st.skips != nil {
		statuses, _ := json.Marshal(st.skips) // Numbers always encode.
		rules = append(rules, inline("", raw("status", string(statuses)), text("then", "skip")).value)
	}
	if st.sendsNull {
		rules = append(rules, inline("", raw("empty", "true"), text("then", "end")).value)
	}
	if rules != nil {
		keys = append(keys, raw("onReply", "["+strings.Join(rules, ", ")+"]"))
	}
	if st.links != nil {
		columns := collect.Map(st.links, func(link keyColumn) member { return text(link.name, link.placeholder()) })
		keys = append(keys, inline("columns", append(columns, text("*", "*"))...))
	}
	return keys
}

// share takes the value of a key that most streams have out of them, and returns it. Those without the key get null.
func share(streams []member, key string) member {
	place := func(stream member) int {
		return slices.IndexFunc(stream.members, func(m member) bool { return m.key == key })
	}
	counts, usual, lacking := map[string]int{}, "", 0
	for _, stream := range streams {
		if i := place(stream); i < 0 {
			lacking++
		} else if value := stream.members[i].value; !isUnfinished(value) {
			if counts[value]++; counts[value] > counts[usual] {
				usual = value
			}
		}
	}
	if counts[usual] < 2 || counts[usual] <= lacking {
		return member{}
	}
	for s, stream := range streams {
		if i := place(stream); i < 0 {
			streams[s].members = append(stream.members, raw(key, "null"))
		} else if stream.members[i].value == usual {
			streams[s].members = slices.Delete(stream.members, i, i+1)
		}
	}
	return raw(key, usual)
}

func isUnfinished(value string) bool { return value == pagingGuess{unreachable: true}.member().value }
