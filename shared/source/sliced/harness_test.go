package sliced_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"ferry/shared/base/blob"
	"ferry/shared/data/dirty"
	"ferry/shared/data/state"
	"ferry/shared/source/sourcetest"
)

// records writes a list of records with these ids.
func records[T any](ids ...T) string {
	list := make([]string, len(ids))
	for i, id := range ids {
		text, _ := json.Marshal(id)
		list[i] = `{"id":` + string(text) + `}`
	}
	return "[" + strings.Join(list, ",") + "]"
}

// byCursor is the paging that cursorPage serves.
const byCursor = `"resultChannel": "data", "pagination": {"type": "cursor", "cursorParam": "c", "cursorPath": "next"}`

// cursorPage answers with one page of a list.
func cursorPage[T any](r *http.Request, ids []T, size int, more string) (int, string) {
	from, _ := strconv.Atoi(r.FormValue("c"))
	end, next := min(from+size, len(ids)), ""
	if end < len(ids) {
		next = strconv.Itoa(end)
	}
	return http.StatusOK, fmt.Sprintf(`{"data":%s,"next":%q%s}`, records(ids[min(from, end):end]...), next, more)
}

// publish stores a set named s with the given rows.
func publish(t sourcetest.Tester, files blob.Store, load string, columns []string, rows ...string) *state.Sets {
	sets := state.NewSets(files, func() time.Time { return sourcetest.Now })
	set := sets.Draft("s", load, columns)
	set.Len = int64(len(rows))
	var err error
	if len(rows) > 0 {
		set.Parts, err = set.Append(t.Context(), &dirty.Codec{Files: files}, 1, []byte(strings.Join(rows, "\n")+"\n"))
	}
	if err = cmp.Or(err, sets.Publish(t.Context(), set, 0)); err != nil {
		t.Fatalf("publish: %v", err)
	}
	return sets
}
