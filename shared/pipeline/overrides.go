package pipeline

import (
	"context"
	"maps"
	"slices"
	"strings"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
)

// CheckOverrides refuses a run that is given a parameter with which it asks for other records than the job does,
// but deletes among the same rows. Each would delete the other's. defaults are the job's values of the parameters.
// The run's time is left to package order.
func CheckOverrides(ctx context.Context, run Run, defaults map[string]string, env Env) error {
	s := run.Job.Sync
	if s == nil || s.Writer.MySQL == nil || s.Writer.MySQL.Deletes == nil || s.Writer.MySQL.Deletes.Partial || len(run.Params) == 0 {
		return nil
	}
	own, err := Params(ctx, run, env)
	if err != nil {
		return err
	}
	where := s.Writer.MySQL.Deletes.Where
	var unbounded []string
	var hasOwnTable bool
	for name, value := range run.Params {
		usual, hasDefault := defaults[name]
		if !hasDefault {
			usual = value + "0" // Any other value.
		}
		if value == usual || strings.Contains(name, "system.") {
			continue
		}
		other := run
		other.Params = collect.Merge(run.Params, map[string]string{name: usual})
		others, err := Params(ctx, other, env)
		if err != nil {
			return err
		}
		if tableIdentity(s.Writer, others) != tableIdentity(s.Writer, own) {
			hasOwnTable = hasOwnTable || hasDefault
		} else if others.Show(where) == own.Show(where) && !maps.Equal(coveredBy(s, others), coveredBy(s, own)) {
			unbounded = append(unbounded, name)
		}
	}
	// A parameter's default says which records the usual table is for. Otherwise only the job can say that any value covers all.
	mayCoverAll := func(name string) bool { _, hasDefault := defaults[name]; return hasOwnTable || !hasDefault }
	if strings.EqualFold(where, "TRUE") {
		unbounded = slices.DeleteFunc(unbounded, mayCoverAll)
	}
	if len(unbounded) == 0 {
		return nil
	}
	slices.Sort(unbounded)
	remedy := `change the job's default if the run covers all`
	if mayCoverAll(unbounded[0]) {
		remedy = `write "TRUE" if each run covers all`
	}
	return fault.Invalidf(`with its own %s this run may cover only part of the table, and the other rows would be deleted: `+
		`give "deletes" a "where" with the rows that a run answers for, such as "shop = '${%s}'", or %s`, strings.Join(unbounded, " and "), unbounded[0], remedy)
}
