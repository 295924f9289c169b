package openapi_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"ferry/localstack/must"
	"ferry/shared/base/fault"
	"ferry/shared/operate/openapi"
)

const version3 = `
openapi: 3.0.3
info: {title: Shop API, version: "1"}
servers:
  - url: https://{region}.example.com/v1
    variables: {region: {default: eu}}
paths:
  /shops:
    get:
      responses: {200: {$ref: "#/components/responses/Shops"}}
  /shops/{id}:
    get:
      responses: {200: {description: "", content: {application/json: {schema: {$ref: "#/components/schemas/Shop"}}}}}
    delete: {responses: {204: {description: ""}}}
  /shops/{shop}/orders:
    parameters: [{$ref: "#/components/parameters/State"}, {$ref: "other.yaml#/Missing"}]
    get:
      responses: {200: {$ref: "#/components/responses/Orders"}}
    post: {responses: {201: {description: ""}}}
  /me/orders:
    get:
      responses: {200: {$ref: "#/components/responses/Orders"}}
  /orders/{number}:
    get:
      responses: {200: {description: "", content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}}}
  /orders/{number}/lines:
    get:
      responses: {200: {$ref: "#/components/responses/Missing"}, 409: {description: ""}}
  /carts/{id}/items:
    get: {responses: {200: {description: Not described.}}}
  /tags:
    get:
      responses: {200: {description: "", content: {application/json: {schema: {type: array, items: {type: string}}}}}}
  /reset-passwords:
    get: {responses: {200: {description: ""}}}
components:
  parameters:
    State: {name: state, in: query, schema: {type: string, enum: [open, all], default: open}}
  responses:
    Shops: {description: "", content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Shop"}}}}}
    Orders:
      description: ""
      content:
        application/json:
          schema:
            allOf:
              - properties: {total: {type: integer}}
              - properties: {data: {type: array, items: {$ref: "#/components/schemas/Order"}}}
  schemas:
    Shop: {type: object, properties: {id: {type: integer}, branches: {type: array, items: {$ref: "#/components/schemas/Shop"}}}}
    Order: {type: object, properties: {id: {type: integer}, number: {type: string}}}
`

const version2 = `{"swagger": "2.0", "info": {"title": "Old"}, "host": "api.example.com", "basePath": "/v2", "schemes": ["http", "https"],
"paths": {
  "/pets.json": {"get": {"parameters": [{"$ref": "#/parameters/page"}], "responses": {"200": {"$ref": "#/responses/Pets"}}}},
  "/pets/{id}/toys.json": {"get": {"responses": {"200": {"$ref": "#/definitions/Misplaced"}}}}},
"parameters": {"page": {"name": "page", "in": "query", "type": "integer", "required": true}},
"responses": {"Pets": {"description": "", "schema": {"type": "array", "items": {"$ref": "#/definitions/Pet"}}}},
"definitions": {"Pet": {"type": "object", "properties": {"name": {"type": "string"}}}}}`

func describe(api *openapi.API) string {
	lines := []string{api.Server}
	for _, c := range api.Collections {
		line := fmt.Sprint(c.Path, " ", c.Records, c.Fields, c.Query, c.Deletable)
		for _, parent := range c.Parents {
			line += " < " + parent.Path
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func TestCollectionsAndTheirParents(t *testing.T) {
	for text, want := range map[string]string{
		version3: `https://eu.example.com/v1
/carts/{id}/items [] [] [] false
/me/orders [data] [id number] [] false
/orders/{number}/lines [] [] [] false < /shops/{shop}/orders < /me/orders
/shops [] [branches id] [] true
/shops/{shop}/orders [data] [id number] [{state false open [open all]}] false < /shops`,
		version2: `https://api.example.com/v2
/pets.json [] [name] [{page true  []}] false
/pets/{id}/toys.json [] [] [] false < /pets.json`,
	} {
		if !openapi.IsDocument(text) {
			t.Errorf("not taken for a document: %.30s", text)
		}
		if got := describe(must.Get(openapi.Read(text))); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
}

func TestPick(t *testing.T) {
	api := must.Get(openapi.Read(version3))
	for wanted, want := range map[string]string{
		"lines":                 "/shops /shops/{shop}/orders /orders/{number}/lines",
		"orders":                "/me/orders",
		"orders,shops":          "/shops /shops/{shop}/orders",
		"lines,/me/orders":      "/me/orders /orders/{number}/lines",
		"/shops/{other}/orders": "/shops /shops/{shop}/orders",
	} {
		var paths []string
		for _, pick := range must.Get(api.Pick(strings.Split(wanted, ","))) {
			paths = append(paths, pick.Path)
		}
		if got := strings.Join(paths, " "); got != want {
			t.Errorf("%s picks %s, want %s", wanted, got, want)
		}
	}
	if _, err := api.Pick([]string{"nothing"}); !fault.IsInvalid(err) {
		t.Errorf("got %v", err)
	}
}

func TestDamagedDocuments(t *testing.T) {
	for _, text := range []string{
		`{"swagger": "2.0", "paths": {"/a": null}}`, `{"openapi": "3.1.0", "paths": {"/as": 5}}`, `{"openapi": "3.1.0", "paths": {"/as": {"get": 5}}}`, "openapi: 3.0.0\npaths: [",
	} {
		if api, err := openapi.Read(text); err == nil && api.Collections != nil || err != nil && !fault.IsInvalid(err) {
			t.Errorf("%s: got %v, %v", text, api, err)
		}
	}
	if openapi.IsDocument(`{"openapi": "/docs", "data": []}`) {
		t.Error("a reply with a field named openapi is taken for a document")
	}
}

func TestPartsOfTheWrongTypeAreLeftOut(t *testing.T) {
	const text = `{"openapi": "3.1.0", "paths": {"x-note": "text", "/pets": {"get": {"parameters": [{"name": "a", "in": "query", "required": "no!"}], "responses": {"200":
  {"content": {"application/json": {"schema": {"items": {"type": ["object", "null"], "not": true, "allOf": [true], "properties": {"name": {"items": []}}}}}}}}}}}}`
	for _, text := range []string{text, "# YAML\n" + text} {
		if got, want := describe(must.Get(openapi.Read(text))), "\n/pets [] [name] [{a false  []}] false"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAnOperationOrResponseThatIsNoObjectCountsAsAbsent(t *testing.T) {
	for _, paths := range []string{
		`"/as": {"get": X}`,
		`"/as": {"get": {}, "post": X}`,
		`"/as": {"get": {}}, "/as/{id}": {"get": X}`,
		`"/as": {"get": {}}, "/as/{id}": {"delete": X}`,
		`"/as": {"get": {"responses": {"409": X}}}`,
		`"/as": {"get": {"responses": {"200": X, "2XX": {"schema": {"type": "string"}}}}}`,
	} {
		for _, start := range []string{"", "# YAML\n"} {
			read := func(value string) *openapi.API {
				return must.Get(openapi.Read(start + `{"openapi": "3.1.0", "paths": {` + strings.Replace(paths, ": X", ": "+value, 1) + "}}"))
			}
			for value, counts := range map[string]bool{"{}": true, "5": false, `"text"`: false, "true": false, "[{}]": false} {
				if reflect.DeepEqual(read(value), read("null")) == counts {
					t.Errorf("%s%s with %s: got %s", start, paths, value, describe(read(value)))
				}
			}
		}
	}
}

func TestAnOperationMayBeAnAlias(t *testing.T) {
	const text = "openapi: 3.0.0\npaths:\n  /as: {get: &list {summary: a, summary: b}}\n  /bs: {get: *list}"
	if all := must.Get(openapi.Read(text)).Collections; len(all) != 2 || all[1].Summary != "b" {
		t.Errorf("got %+v", all)
	}
}

func TestDefaultsKeepTheirSpellingAndAKeyMayRepeat(t *testing.T) {
	const text = `{"openapi": "3.1.0", "paths": {"/pets": {}, "/pets": {"get": {"parameters": [
  {"name": "since", "in": "query", "schema": {"default": "2020-01-01"}}, {"name": "max", "in": "query", "schema": {"default": 10000000, "enum": [1.0]}},
  {"name": "tags", "in": "query", "schema": {"default": ["a"]}}], "responses": {"200": {"content": {"application/json": {"schema": {"items": {}}}}}}}}}}`
	for _, text := range []string{text, "# YAML\n" + strings.Replace(text, `"2020-01-01"`, "2020-01-01", 1) + "\n---\n"} {
		if got, want := describe(must.Get(openapi.Read(text))), "\n/pets [] [] [{since false 2020-01-01 []} {max false 10000000 [1.0]} {tags false  []}] false"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAliasesCannotMakeADocumentHuge(t *testing.T) {
	for _, version := range []string{"openapi: 3.0.0\ncomponents:\n schemas:", "swagger: '2.0'\ndefinitions:"} {
		text := version + "\n  s0: &s0 {type: object}\n"
		for i := range 7 {
			text += fmt.Sprintf("  s%d: &s%[1]d {allOf: [%s]}\n", i+1, strings.Repeat(fmt.Sprintf("*s%d, ", i), 8))
		}
		if _, err := openapi.Read(text); !fault.IsInvalid(err) {
			t.Errorf("%s gave %v", version, err)
		}
	}
}
