package mirror_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"ferry/shared/base/blob"
)

// hash has the job name a field, and load its hash into the column "hashed".
func (w *world) hash(field, transformer string) {
	w.reader, w.writer = byCursor+`, "column": ["`+field+`", "*"]`, strings.Replace(creates, `"*"`, `"hashed", "*"`, 1)
	w.transformer = `"transformer": ` + transformer + `,`
}

const digest = `[{"name": "dx_digest", "parameter": {"columnIndex": 0, "paras": ["md5", "toLowerCase"]}}]`

func TestATransformedFieldGivesItsOldColumnNoPlainValues(t *testing.T) {
	for name, c := range map[string]struct{ schema, field, transformer, column, value string }{
		"a step":         {"", "mail", digest, "mail", `"#"`},
		"a query":        {"", "mail", `{"transformSql": "SELECT MD5(mail) FROM src"}`, "mail", `"#"`},
		"a user's table": {"CREATE TABLE items (id INT PRIMARY KEY, mail TEXT, hashed TEXT)", "mail", digest, "mail", `"#"`},
		"a spread field": {"", "mail", digest, "mail_to", `{"to":"#"}`},
		"a nested field": {"", "mail.to", digest, "mail_to", `{"to":"#"}`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newMirror(t, c.schema, creates)
			mail := func(id, text string) string {
				return `{"id":` + id + `,"mail":` + strings.Replace(c.value, "#", text, 1) + `}`
			}
			w.put(mail("1", "old"))
			w.hash(c.field, c.transformer)
			w.noted(w.put(mail("1", "secret"), mail("2", "secret")), "no longer filled: "+c.column+";", "drop")
			w.put(mail("1", "secret"), mail("2", "secret"))
			w.want("SELECT "+c.column+", LENGTH(hashed) FROM items ORDER BY id", "old|32 NULL|32")
			w.wantNoDiff()

			w.Exec("ALTER TABLE items DROP " + c.column)
			if result := w.put(mail("1", "secret")); len(result.Notes) > 0 {
				t.Errorf("the run says: %q", result.Notes)
			}
			w.want("SELECT * FROM items WHERE id = 1", "1|"+w.Text("SELECT hashed FROM items WHERE id = 2"))
		})
	}
}

func TestAFieldThatATransformOnlySelectsKeepsItsOldColumn(t *testing.T) {
	w := newMirror(t, "", creates)
	w.put(`{"id":1,"mail":"old"}`)
	w.hash("mail", `{"transformSql": "SELECT mail FROM src WHERE mail <> ''"}`)
	w.put(`{"id":1,"mail":"new"}`)
	w.want("SELECT mail, hashed FROM items", "new|new")
}

func TestATransformedFieldDoesNotFillItsOldKeyColumn(t *testing.T) {
	w := newMirror(t, "", creates)
	w.put(`{"id":"old"}`)
	w.hash("id", digest)
	w.serve([]string{`{"id":"secret"}`})
	w.fails("key column id", "transform")
	w.want("SELECT id FROM items", "old")

	w.reader, w.writer = byCursor+`, "column": ["id", "id", "*"]`, strings.Replace(creates, `"*"`, `"hashed", "id", "*"`, 1)
	w.put(`{"id":"plain"}`)
	w.want("SELECT id FROM items WHERE hashed = MD5(id)", "plain")
}

func TestATransformedFieldIsLeftOutOfAColumnThatHoldsItsObject(t *testing.T) {
	wide := strings.Join(numbered(1, 200, `,"f#":1`), "")
	for name, c := range map[string]struct{ first, field, next, held, want string }{
		"an object":  {`"o":null`, "o.mail", `"o":{"mail":"secret", "n":1}`, "JSON_KEYS(o)", `["n"]`},
		"a list":     {`"o":[]`, "o.1.mail", `"o":[{"mail":"kept"},{"mail":"secret"}]`, "JSON_EXTRACT(o, '$')", `[{"mail": "kept"}, {}]`},
		"an element": {`"o":[]`, "o.0", `"o":["secret",7]`, "JSON_EXTRACT(o, '$')", `[null, 7]`},
		"the record": {`"o":1` + wide, "mail", `"mail":"secret"`, "JSON_KEYS(record)", `["id"]`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newMirror(t, "", creates)
			w.put(`{"id":1,` + c.first + `}`)
			w.hash(c.field, digest)
			w.put(`{"id":1,` + c.next + `}`)
			w.want("SELECT "+c.held+", hashed = MD5('secret') FROM items", c.want+"|1")
			w.wantNoDiff()
		})
	}
}

func TestAFieldInsideATransformedOneGetsNoNewColumn(t *testing.T) {
	w := newMirror(t, "", creates)
	w.put(`{"id":1,"o":{"n":1,"mail":"old"}}`)
	w.hash("o", digest)
	w.reader, w.writer = strings.Replace(w.reader, `"*"`, `"o.n", "*"`, 1), strings.Replace(w.writer, `"*"`, `"o_n", "*"`, 1)
	w.put(`{"id":1,"o":{"n":2,"mail":"secret","phone":"secret"}}`)
	w.wantColumns("id:bigint o_n:bigint o_mail:text hashed:text")
	w.want("SELECT o_n, o_mail FROM items", "2|old")
	w.wantNoDiff()
}

// serveXML has the API answer with these elements. It comes after the reader is set.
func (w *world) serveXML(items string) {
	w.reader = strings.Replace(w.reader, byCursor, `"resultType": "xml", "resultChannel": "items.item"`, 1)
	w.answer(func(out http.ResponseWriter, _ *http.Request) { fmt.Fprintf(out, "<items>%s</items>", items) })
}

func TestATransformedKeyWithADotGetsNoPlainColumn(t *testing.T) {
	w := newMirror(t, "", creates)
	w.hash("user.mail", digest)
	w.put(`{"id":1,"user.mail":"secret"}`)
	w.wantColumns("hashed:text id:bigint")

	w.put(`{"id":1,"user.mail":"secret","":1}`) // No column can be named for the last key.
	w.want(`SELECT JSON_LENGTH(record), JSON_CONTAINS(JSON_KEYS(record), '["", "id"]'), JSON_EXTRACT(record, '$.id'), INSTR(record, 'secret'),
		hashed = MD5('secret') FROM items`, "2|1|1|0|1")
}

func TestATransformedXMLFieldGetsNoPlainColumnHoweverItIsSpelled(t *testing.T) {
	wide := strings.Join(numbered(1, 200, `<f#>1</f#>`), "")
	for name, c := range map[string]struct{ field, item, kept string }{
		"an attribute":          {"@mail", `<item mail="secret"><n>kept</n>`, "n"},
		"a prefix":              {"x:mail", `<item xmlns:x="urn:x"><n>kept</n><x:mail>secret</x:mail>`, "n"},
		"text":                  {"mail.#text", `<item><n>kept</n><mail>secret</mail>`, "n"},
		"text and an attribute": {"mail.#text", `<item><mail kind="kept">secret</mail>`, "mail_kind"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newMirror(t, "", creates)
			w.hash(c.field, digest)
			for _, more := range []string{"", wide} {
				w.serveXML(c.item + "<id>1</id>" + more + "</item>")
				w.put()
				w.want("SELECT "+c.kept+", hashed = MD5('secret') FROM items", "kept|1")
				if row := w.Rows("SELECT * FROM items")[0]; strings.Contains(row, "secret") {
					t.Fatalf("the row is %.300s", row)
				}
			}
		})
	}
}

func TestATransformedFieldIsNotCutOutOfAKeyThatHoldsItsObject(t *testing.T) {
	w := newMirror(t, "", creates)
	w.put(`{"id":{"oid":"a"}}`, `{"id":{"oid":"b"}}`)
	w.hash("id.oid", digest)
	w.fails("key column id", "transforms")
	w.wantRows(2)

	w.Exec("DROP TABLE items")
	w.files = blob.NewDir(t.TempDir())
	w.fails("key column id")

	w.reader, w.writer = byCursor+`, "column": ["id.oid", "id", "*"]`, strings.Replace(creates, `"*"`, `"hashed", "id", "*"`, 1)
	w.ok(w.try())
	w.wantRows(2)
}

func TestAnAttributeOfAnXMLKeyMayBeTransformed(t *testing.T) {
	const withText = `<item><id by="secret">a</id></item><item><id by="secret">b</id></item>`
	w := newMirror(t, "", creates)
	w.hash("id.@by", digest)
	w.serveXML(withText)
	for range 2 {
		w.put()
		w.want("SELECT * FROM items ORDER BY id", w.Text("SELECT CONCAT(MD5('secret'), '|a ', MD5('secret'), '|b')"))
	}
	w.wantNoDiff()

	// Without text, only the attribute tells keys apart. The API has such an element at once, or on its second page.
	w.reader += `, "pagination": {"type": "cursor", "cursorParam": "from", "cursorPath": "items.next"}`
	for _, from := range []string{"", "2"} {
		w.answer(func(out http.ResponseWriter, r *http.Request) {
			if r.FormValue("from") == from {
				fmt.Fprint(out, `<items><item><id by="x"/></item><item><id by="y"/></item></items>`)
			} else {
				fmt.Fprint(out, "<items>"+withText+"<next>2</next></items>")
			}
		})
		w.fails("key column id", "transforms")
		w.wantRows(2)
	}
}

func TestATransformedFieldIsLeftOutOfEachRepeatedXMLElement(t *testing.T) {
	w := newMirror(t, "", creates)
	w.hash("note.@by", digest)
	w.serveXML(`<item><id>1</id><note by="secret">a</note><note by="secret">b</note><note>c</note></item>`)
	w.put()
	w.want("SELECT JSON_LENGTH(note), INSTR(note, 'secret') FROM items", "3|0")
}

func TestATransformedFieldIsLeftOutOfAListThatStandsForOneObject(t *testing.T) {
	w := newMirror(t, "", creates)
	w.hash("note.by", digest)
	w.put(`{"id":1,"note":[{"by":"secret","text":"a"},[{"by":"secret"}],"c"]}`)
	w.want("SELECT JSON_LENGTH(note), JSON_EXTRACT(note, '$[0].text'), INSTR(note, 'secret') FROM items", `3|"a"|0`)
}
