package run

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"ferry/shared/base/fault"
	"ferry/shared/base/lazy"
)

// Key names a job, a run or a backfill. It is also the payload of the runner and of oncomplete.
//
//	devices                                    a job
//	devices@20270102T020000Z                   the run of one fire time
//	devices@20270102T020000Z-5f3a9c1e07        any other run with that cyctime
//	devices@backfill-20270102T093000Z-8c41d0   a backfill
type Key struct {
	Owner string `json:"owner,omitempty"`
	ID    string `json:"id"`
}

const backfillInfix = "@backfill-"

// Job returns the name of the job that the key belongs to.
func (k Key) Job() string {
	name, _, _ := strings.Cut(k.ID, "@")
	return name
}

// IsJob reports whether the key names a job itself.
func (k Key) IsJob() bool { return !strings.Contains(k.ID, "@") }

// IsBackfill reports whether the key names a backfill.
func (k Key) IsBackfill() bool { return strings.Contains(k.ID, backfillInfix) }

var (
	ownerName = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)
	jobName   = lazy.Regexp(`^[^@#/\p{Cc}]{1,128}$`)
)

// Check refuses names that could be mistaken for another owner's or job's.
func (k Key) Check() error {
	if !ownerName().MatchString(k.Owner) {
		return fault.Invalidf("the owner %q is not valid: use up to 64 letters, digits, dots, dashes and underscores", k.Owner)
	}
	if !jobName().MatchString(k.Job()) {
		return fault.Invalidf("the job name %q is not valid: use up to 128 characters other than @, # and /", k.Job())
	}
	return nil
}

// Stamp writes a time as ids have it, so that they sort by time.
func Stamp(t time.Time) string { return t.UTC().Format("20060102T150405Z") }

func runID(job string, cyctime time.Time, tag string) string {
	if tag == "" {
		return job + "@" + Stamp(cyctime)
	}
	return job + "@" + Stamp(cyctime) + "-" + tag
}

// tagOf is the part of an id that tells apart runs with one cyctime. One cause always gives one tag.
func tagOf(cause string) string {
	sum := sha256.Sum256([]byte(cause))
	return hex.EncodeToString(sum[:6])
}

// Token returns a random text that never repeats.
func Token() string { return strings.ToLower(rand.Text()) }
