package boundary

import (
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"

	"ferry/shared/base/collect"
)

// echo is an API that gives back every canary that a place has ever sent it: in the records of
// the first page, in their field names, in the link to the second page, and in that page's error.
type echo struct {
	parity int // Whether the even or the odd places get their error inside a 200.

	mu   sync.Mutex
	sent map[int][]string // Marks, by place.
}

func (e *echo) received(place int) []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.sent[place]
}

func (e *echo) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path := strings.Split(r.URL.Path, "/")
	place := placeNamed(path[1])
	request, _ := httputil.DumpRequest(r, true) // A request that is cut short has less to echo.
	marks := marksIn(string(request))
	if places[place].known {
		marks = append(marks, mark(place))
	}
	e.mu.Lock()
	marks = collect.Distinct(append(marks, e.sent[place]...))
	e.sent[place] = marks
	e.mu.Unlock()

	var echoes []string
	for _, m := range marks {
		echoes = append(echoes, spellings(m+tail)...)
	}
	text := strings.Join(echoes, " ") + " " + r.Header.Get("Authorization") + r.Header.Get("Proxy-Authorization")
	reply := map[string]any{"success": false, "message": text}
	switch {
	case path[2] == "soap" && r.Method == http.MethodGet:
		fmt.Fprintf(w, wsdl, "http://"+r.Host+r.URL.Path)
		return
	case path[2] == "soap":
		w.WriteHeader(http.StatusInternalServerError)
		fmt.Fprintf(w, soapFault, html.EscapeString(text))
		return
	case path[2] == "accounts":
		reply = map[string]any{"items": []map[string]any{{"id": 1, "value": canaryOf(place)}}}
	case path[2] == "session":
		w.Header().Set("Set-Cookie", "sid="+canaryOf(place)+"; Path=/")
		return
	case path[2] == "token":
		reply = map[string]any{"access_token": accessOf(place), "refresh_token": refreshOf(place), "token_type": "bearer"}
	case path[2] == "refuse", r.URL.Query().Has("more") && place%2 == e.parity:
		http.Error(w, text, http.StatusBadRequest)
		return
	case !r.URL.Query().Has("more"):
		items := []map[string]any{{"id": 1, "n": 1}}
		for _, spelling := range append(echoes, text) {
			items = append(items, map[string]any{"id": 2, "n": "not a number: " + spelling, spelling: true})
		}
		query := r.URL.Query()
		if query.Set("more", "1"); places[place].inLink {
			query.Set("access_token", canaryOf(place))
		}
		reply = map[string]any{"items": items, "next": r.URL.EscapedPath() + "?" + query.Encode()}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(reply) // The client may have left.
}

const (
	soapFault = `<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>
<s:Fault><faultcode>s:Client</faultcode><faultstring>%s</faultstring></s:Fault></s:Body></s:Envelope>`

	wsdl = `<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/" xmlns:e="urn:echo" targetNamespace="urn:echo">
<message name="none"/>
<portType name="Echo"><operation name="list"><input message="e:none"/><output message="e:none"/></operation></portType>
<binding name="Echo" type="e:Echo"><soap:binding style="rpc" transport="http://schemas.xmlsoap.org/soap/http"/>
<operation name="list"><soap:operation soapAction=""/><input><soap:body use="literal" namespace="urn:echo"/></input></operation></binding>
<service name="Echo"><port name="Echo" binding="e:Echo"><soap:address location="%s"/></port></service></definitions>`
)
