// Package jobfile reads job files of every dialect, and source files, into the one job type.
//
// Each key is declared once, as a tagged struct field (see field). Decoding, hints for misspelt keys,
// the search for credentials, the JSON Schema and the manual's tables all follow from that declaration.
package jobfile

import (
	"io"
	"os"
	"time"

	"ferry/shared/job"
)

// The limits on a job file.
const (
	maxSize  = 1 << 20
	maxDepth = 64
)

// Options is what the caller knows beside the file.
type Options struct {
	Name        string            // Used when the file names no job.
	Zone        *time.Location    // Overrides the file's zone.
	DefaultZone *time.Location    // For a file that names no zone, instead of the machine's.
	Params      map[string]string // They override the file's parameters.
	Environment string            // One of the file's "environments". A file that has none ignores it.
	Today       time.Time         // What today() means in a schedule's dates. Without it, that is refused.

	isStream bool // The job is a stream of a source file.
}

// File is a valid job: a job file, or one stream of a source file.
type File struct {
	Job      *job.Job
	Dialect  string // Such as "DataX" or "ChunJun"; "SQL" or "function" for jobs that load nothing.
	Warnings []Problem

	// Awaits names the parameters that have no value until a trigger or an event gives one.
	Awaits []string

	// Defaults holds the file's own values of its parameters. In Job, those of Options.Params have replaced them.
	Defaults map[string]string

	Stream string // Its name in a source file.
	Parent *File  // The stream whose records it visits, if any.

	// OtherNames has the names of its source, or of the job of a job file, under any other --env or none.
	OtherNames []string

	root   *node
	params *parameters
}

// Parse reads a job in JSON. It touches no file, secret or environment variable that the job names.
// Its error is fault.Invalid and wraps Problems.
func Parse(data []byte, o Options) (*File, error) {
	var r report
	root := r.tree("", data)
	if root == nil {
		return nil, r.err()
	}
	file := r.job(root, o)
	if err := r.err(); err != nil {
		return nil, err
	}
	return file, nil
}

// parser holds the reading of one job.
type parser struct {
	report
	options Options
	spec    fileKeys
	file    File

	// places maps the address of each decoded field to where it stands.
	places map[any]place

	reader      *readerKeys  // Nil until a reader has been decoded.
	deletesKeys *deletesKeys // Nil unless the writer has them.

	writesAllFields bool // The writer's columns have *.
}

func (r *report) newParser(root *node, o Options) *parser {
	return &parser{report: report{texts: r.texts}, options: o, file: File{root: root}, places: map[any]place{}}
}

// job translates the tree of one job, and adds what it finds to r. The result is good only if r has no error.
func (r *report) job(root *node, o Options) *File {
	p := r.newParser(root, o)
	p.decodeInto(&p.spec, root)
	p.translate()
	r.include(&p.report)
	file := p.file
	file.Warnings = p.locate(p.warnings)
	if len(p.errors) == 0 {
		file.Job.CredentialParams = file.credentialParams()
	}
	return &file
}

// readLimited reads just enough of a file to tell that it is larger than a job may be.
func readLimited(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxSize+1))
}
