// Package job is the one job type that every dialect is translated into.
//
// It is plain data. Strings keep their ${...} and $[...] placeholders: whoever
// uses one expands it with the run's parameters, encoded for where it lands.
package job

import (
	"slices"
	"strings"
	"time"

	"ferry/shared/base/secret"
)

// Job is a unit of work and the rules for running it. Exactly one of Sync, SQL
// and Function is set.
type Job struct {
	Name        string
	Source      string // The source that the job is a stream of; empty for a job of its own.
	Description string
	Zone        *time.Location
	Params      map[string]string

	// CredentialParams names the parameters, an event's among them, that are used where a credential goes.
	CredentialParams []string

	// UsesTime is whether any text in the job depends on the run's time.
	UsesTime bool

	Sync     *Sync
	SQL      *SQL
	Function *Function

	Schedule   *Schedule
	Event      JSON // An EventBridge pattern whose events start the job; empty for none.
	Policy     Policy
	OnComplete []Channel
}

// IsCredential reports whether a parameter's value must be hidden, by its name or by where the job uses it.
func (j *Job) IsCredential(param string) bool {
	return secret.IsCredentialName(param) || slices.Contains(j.CredentialParams, param)
}

// Sync loads a source into a target.
type Sync struct {
	Reader    Reader
	Transform Transform
	Writer    Writer
	Speed     Speed
	Limit     ErrorLimit
	DirtyPath string
	Metrics   *Metrics
}

// SQL runs statements on MySQL.
type SQL struct {
	Database   Database
	Statements []string
}

// Function invokes a Lambda function and waits for its answer.
type Function struct {
	Name    string
	Payload JSON
}

// JSON is standard JSON text. Keys keep their order and numbers their digits.
type JSON string

// Path is the keys that lead into a JSON value. The empty path is the value itself.
type Path []string

// IsIndex reports whether a key of a path can be a place in a list.
func IsIndex(key string) bool { return key != "" && strings.Trim(key, "0123456789") == "" }

// Pair is a named text, such as a header.
type Pair struct {
	Name, Value string
}

// Speed caps a sync. Zero means no cap, or Ferry's choice for the two counts.
type Speed struct {
	BytesPerSecond   int64
	RecordsPerSecond int64
	Requests         int // In flight at once.
	Connections      int // Writing at once.
}

// ErrorLimit fails a run with more dirty records than it allows. Nil is no limit.
type ErrorLimit struct {
	Records  *int64
	Fraction *float64 // Of the records read, judged when the source ends.
}

// Metrics says where a run's counters go. Exactly one of Database and Gateway is set.
type Metrics struct {
	Database *Database
	Table    string
	Gateway  string // A Prometheus push gateway's URL.
	JobName  string // The gateway's job label; the job's name when empty.
}
