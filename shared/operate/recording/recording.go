// Package recording keeps an API's replies beside a job or source file, and runs the file's jobs against them,
// so that a change to the file can be tested with no API, no credential and no database.
package recording

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"ferry/shared/base/blob"
	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
	"ferry/shared/base/jsontext"
)

// maxSize is the most bytes of replies that a recording may have. It is kept in memory, and in version control.
const maxSize = 128 << 20

// Recording is one run of each job of a file.
type Recording struct {
	Header
	Jobs []*Job
}

// Header is what the runs were given, apart from the replies.
type Header struct {
	blob.Versioned
	At       time.Time         `json:"at"` // The base of the time parameters.
	Zone     string            `json:"timeZone"`
	Params   map[string]string `json:"params,omitempty"`
	StandIns map[string]string `json:"standIns,omitempty"` // What each secret, such as env:TOKEN, is in a test.
}

// Job is what one job asked for and got, and the rows that it made of that.
type Job struct {
	Name      string
	Exchanges []Exchange // In the order of their requests' texts, and for one request in that of its tries.
	Rows      []string   // Sorted. Each is a JSON object.
}

// Exchange is a request and its reply.
type Exchange struct {
	Request string              `json:"request"`
	Status  int                 `json:"status"`
	URL     string              `json:"url,omitempty"` // Where the reply came from, after redirects.
	Header  map[string][]string `json:"header,omitempty"`
	Body    string              `json:"body"`
}

// line is any line of the file after the first.
type line struct {
	Job string `json:"job,omitempty"` // Starts the lines of a job.
	*Exchange
	Row json.RawMessage `json:"row,omitempty"`
}

// Path returns where the recording of a file is kept. Each environment has its own.
func Path(file, environment string) string {
	stem := strings.TrimSuffix(file, filepath.Ext(file))
	if environment != "" {
		stem += "." + blob.Segment(environment)
	}
	return stem + ".recording.jsonl"
}

// Job returns nil if there is none of this name.
func (r *Recording) Job(name string) *Job {
	return collect.Find(r.Jobs, func(j *Job) bool { return j.Name == name })
}

// Save writes JSON Lines, so that a change to a recording is as small in version control as it is in fact.
func (r *Recording) Save(path string) error {
	var text bytes.Buffer
	err := jsontext.Write(&text, r.Header)
	for _, j := range r.Jobs {
		err = errors.Join(err, jsontext.Write(&text, line{Job: j.Name}))
		for i := range j.Exchanges {
			err = errors.Join(err, jsontext.Write(&text, line{Exchange: &j.Exchanges[i]}))
		}
		for _, row := range j.Rows {
			err = errors.Join(err, jsontext.Write(&text, line{Row: json.RawMessage(row)}))
		}
	}
	if err != nil {
		return err
	}
	return os.WriteFile(path, text.Bytes(), 0o666)
}

// Open reads a recording. The error wraps fs.ErrNotExist if there is none.
func Open(path string) (*Recording, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no recording yet (%w): make one with `ferry test --record`", err)
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	r, decoder := new(Recording), json.NewDecoder(bufio.NewReader(file))
	err = decoder.Decode(&r.Header)
	for err == nil {
		var l line
		switch err = decoder.Decode(&l); {
		case errors.Is(err, io.EOF):
			return r, nil
		case err != nil:
		case l.Job != "":
			r.Jobs = append(r.Jobs, &Job{Name: l.Job})
		case r.Jobs == nil:
			err = errors.New("its second line names no job")
		case l.Exchange != nil:
			r.last().Exchanges = append(r.last().Exchanges, *l.Exchange)
		default:
			r.last().Rows = append(r.last().Rows, string(l.Row))
		}
	}
	return nil, fault.Invalidf("%s cannot be read (%w): record it again with `ferry test --record`", path, err)
}

func (r *Recording) last() *Job { return r.Jobs[len(r.Jobs)-1] }
