package main

import (
	"time"

	"ferry/shared/base/fault"
	"ferry/shared/job/param"
	"ferry/shared/job/schedule"
	"ferry/shared/jobfile"
)

// jobFlags are the flags that say for which time and with which parameters a job's texts are expanded.
type jobFlags struct {
	at, tz      string
	backfill    bool
	assignments []string

	environment, stream string

	zone *time.Location // In force when tz is empty; nil leaves it to the job.
}

// options returns what the flags say about reading a job file.
func (f *jobFlags) options() (o jobfile.Options, err error) {
	o.Environment = f.environment
	if o.Zone = f.zone; f.tz != "" {
		if o.Zone, err = jobfile.ParseZone(f.tz); err != nil {
			return o, fault.Invalidf("--tz: %w", err)
		}
	}
	o.Params, err = param.ParseAssignments(f.assignments)
	return o, fault.Invalid(err)
}

// cyctime returns the base of the time parameters.
func (f *jobFlags) cyctime(now time.Time, zone *time.Location) (at time.Time, err error) {
	at = now.In(zone).Truncate(time.Second)
	if f.at != "" {
		if at, err = schedule.ParseTime(f.at, zone); err != nil {
			return at, fault.Invalidf("--at: %w", err)
		}
	}
	if at = at.In(zone); f.backfill {
		at = param.BackfillCyctime(at)
	}
	return at, nil
}
