package mirror_test

import (
	"cmp"
	"strings"
	"testing"
)

func TestATableGetsNoMoreColumnsThanTheLimit(t *testing.T) {
	const count = "SELECT COUNT(*) FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 'items'"
	for name, c := range map[string]struct{ before, value, writer, columns string }{
		"text":              {value: `"v"`},
		"numbers":           {value: "1"},
		"fields come later": {value: `"v"`, before: `{"id":1,"a":"v"}`, columns: "150"},
		"none may be added": {value: `"v"`, writer: `, "newColumns": "fail"`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newMirror(t, "", creates+c.writer)
			if c.before != "" {
				w.put(c.before)
			}
			for range 2 {
				w.put(`{"id":1` + strings.Join(numbered(1, 250, `,"f#":`+c.value), "") + `}`)
				w.want(count, cmp.Or(c.columns, "151"))
			}
			w.want("SELECT JSON_LENGTH(record) FROM items", "251")
			w.wantNoDiff()
		})
	}
}

func TestAUsersOwnColumnsLeaveRoomForNewFields(t *testing.T) {
	w := newMirror(t, "CREATE TABLE items (id INT PRIMARY KEY"+strings.Join(numbered(1, 160, ", f# INT"), "")+")", byName+`, "newColumns": "add"`)
	record := `{"id":1` + strings.Join(numbered(1, 160, `,"f#":1`), "")
	w.put(record + `}`)
	w.put(record + `,"late":2}`)
	w.want("SELECT late FROM items", "2")
}
