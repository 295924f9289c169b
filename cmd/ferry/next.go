package main

import (
	"fmt"
	"reflect"
	"time"

	"github.com/spf13/cobra"

	"ferry/shared/base/fault"
	"ferry/shared/job"
	"ferry/shared/job/schedule"
	"ferry/shared/jobfile"
)

const maxFireTimes = 1_000_000

func newNextCommand(a *app) *cobra.Command {
	var (
		after string
		count int
	)
	command := &cobra.Command{
		Use:     "next FILE",
		Short:   "Print a job file's next fire times",
		Example: `  ferry next devices.json --after 2027-03-13 -n 3`,
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			files, err := a.readJobFiles(args)
			if err != nil {
				return err
			}
			j, err := scheduledJob(args[0], files)
			if err != nil {
				return err
			}
			times, err := a.fireTimes(j, after, count)
			if err != nil {
				return err
			}
			if a.asJSON {
				return a.printJSON(times)
			}
			for _, t := range times {
				a.say("%s", timeCell(t))
			}
			return nil
		},
	}
	command.Flags().StringVar(&after, "after", "", "list the fire times after this `time` (default now)")
	command.Flags().IntVarP(&count, "count", "n", 10, "how many to list")
	return a.addFlags(command, "tz", "param", "env", "stream", "json")
}

// scheduledJob returns a job that has the one schedule of a file. A stream with none of its own follows its parent's.
func scheduledJob(path string, files []*jobfile.File) (*job.Job, error) {
	found := files[0].Job
	for _, file := range files {
		for file.Job.Schedule == nil && file.Parent != nil {
			file = file.Parent
		}
		switch j := file.Job; {
		case len(files) > 1 && (j.Source == "" || j.Source != found.Source):
			return nil, fault.Invalidf("%s holds %d jobs: name one file", path, len(files))
		case j.Schedule == nil:
		case found.Schedule == nil:
			found = j
		case !reflect.DeepEqual(j.Schedule, found.Schedule) || j.Zone.String() != found.Zone.String():
			return nil, fault.Invalidf("%s and %s have different schedules: pick one with --stream", found.Name, j.Name)
		}
	}
	return found, nil
}

func (a *app) fireTimes(j *job.Job, after string, count int) ([]time.Time, error) {
	if j.Schedule == nil {
		return nil, fault.Invalidf(`%s has no "schedule", so it has no fire times`, j.Name)
	}
	if count < 1 || count > maxFireTimes {
		return nil, fault.Invalidf("-n must be from 1 to %d", maxFireTimes)
	}
	calendar, err := schedule.Compile(*j.Schedule, j.Zone)
	if err != nil {
		return nil, err
	}
	t := a.clock.Now()
	if after != "" {
		if t, err = schedule.ParseTime(after, j.Zone); err != nil {
			return nil, fmt.Errorf("--after: %w", err)
		}
	}
	times := []time.Time{}
	for range count {
		next, ok := calendar.Next(t)
		if !ok {
			a.tell("The schedule has no further fire time.")
			break
		}
		t, times = next, append(times, next)
	}
	return times, nil
}
