package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ferry/shared/base/blob"
	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
	"ferry/shared/base/lazy"
	"ferry/shared/base/secret"
	"ferry/shared/cloud/deployment"
	"ferry/shared/job"
	"ferry/shared/jobfile"
	"ferry/shared/pipeline"
	"ferry/shared/run/localrun"
)

// state returns the directory in which this machine keeps its runs.
func (a *app) state() blob.Dir { return blob.NewDir(a.stateDir) }

func (a *app) runs() localrun.Store { return localrun.Store{Dir: a.state()} }

// localJob is a job file as this machine runs it.
type localJob struct {
	path    string
	job     *job.Job
	cyctime time.Time

	definition  []byte            // What a run freezes.
	params      map[string]string // Those given on the command line, but for credentials.
	credentials map[string]string // What the definition's references stand for. They stay in memory.
}

// localFile is a job file or a source file, read for this machine.
type localFile struct {
	*jobfile.Document
	selected []*jobfile.File // Its jobs, or the one that --stream names.

	path   string
	flags  *jobFlags
	params map[string]string
	now    time.Time // One for all its streams.
}

// readLocalFile reads a file, prints its warnings and has its credentials masked.
func (a *app) readLocalFile(path string) (*localFile, error) {
	file, err := a.loadLocalFile(path, &a.flags, nil)
	if err == nil {
		a.warnOf(file.Document)
	}
	return file, err
}

// loadLocalFile lets the parameters that a run began with, if any, stand in for those that flags lacks.
func (a *app) loadLocalFile(path string, flags *jobFlags, began map[string]string) (*localFile, error) {
	options, err := flags.options()
	if err != nil {
		return nil, err
	}
	options.Params = collect.Merge(began, options.Params)
	file := &localFile{flags: flags, params: options.Params, now: a.clock.Now()}
	if file.Document, file.selected, err = a.load(path, options, flags.stream); err != nil {
		return nil, err
	}
	if err := flags.checkEnvironment(file.Document); err != nil {
		return nil, err
	}
	file.path, err = filepath.Abs(path)
	return file, err
}

// localJob prepares one of a file's jobs.
func (a *app) localJob(from *localFile, file *jobfile.File) (*localJob, error) {
	local := &localJob{path: from.path, job: file.Job, credentials: map[string]string{}}
	var err error
	local.definition, err = file.Stored(func(hint, value string) (string, error) {
		a.redactor.Add(value)
		local.credentials[hint] = value
		return hint, nil
	})
	if err != nil {
		return nil, err
	}
	local.params = a.plainParams(from.params)
	local.cyctime, err = from.flags.cyctime(from.now, file.Job.Zone)
	return local, err
}

// rereadJob returns a run's job as the file at path has it now.
func (a *app) rereadJob(run *localrun.Run, path string, flags jobFlags) (*localJob, error) {
	flags.environment, flags.stream = cmp.Or(flags.environment, run.Environment), ""
	from, err := a.loadLocalFile(path, &flags, run.Params)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(from.Jobs, func(file *jobfile.File) bool { return file.Job.Name == run.Job })
	switch {
	case i < 0 && from.IsSource:
		return nil, fault.Invalidf("%s is a run of %s, which is no longer a stream of %s", run.ID(), run.Job, from.path)
	case i < 0:
		return nil, fault.Invalidf("%s is now the job %s, but %s is a run of %s", from.path, from.Name, run.ID(), run.Job)
	}
	return a.localJob(from, from.Jobs[i])
}

// plainParams returns the parameters that hold no credential, which a run may store.
func (a *app) plainParams(params map[string]string) map[string]string {
	plain := maps.Clone(params)
	maps.DeleteFunc(plain, func(_, value string) bool { return a.redactor.String(value) != value })
	return plain
}

// previewRun returns the run of a job that preview and check look at, which is never stored.
func (l *localJob) previewRun(backfill bool) pipeline.Run {
	return pipeline.Run{Job: l.job, ID: "preview", Cyctime: l.cyctime, Backfill: backfill}
}

// localEnv returns the surroundings of a run on this machine. AWS is set up only if the job asks for something there.
func (a *app) localEnv(files blob.Store, credentials map[string]string) pipeline.Env {
	return pipeline.Env{
		Clock: a.clock, Redactor: a.redactor, Files: files, Stdout: a.stdout,
		Log: slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{ReplaceAttr: a.redactor.ReplaceAttr})),
		Secrets: func(ctx context.Context, scheme, name string) (string, error) {
			if value, ok := credentials[name]; ok && scheme == secret.SchemeParameter {
				return value, nil
			}
			return a.localSecret(ctx, scheme, name)
		},
		RDSToken: func(ctx context.Context, address, user string) (string, error) {
			cfg, err := a.awsConfig(ctx)
			if err != nil {
				return "", err
			}
			return deployment.RDSToken(cfg)(ctx, address, user)
		},
	}
}

func (a *app) localSecret(ctx context.Context, scheme, name string) (string, error) {
	if scheme == secret.SchemeEnv {
		value, ok := os.LookupEnv(name)
		if !ok {
			return "", fault.Invalidf("the environment variable %s is not set", name)
		}
		return value, nil
	}
	variable := "FERRY_SECRET_" + notInVariable().ReplaceAllString(strings.ToUpper(name), "_")
	value, ok := os.LookupEnv(variable)
	if ok && scheme == secret.SchemeParameter {
		return value, nil
	}
	cfg, err := a.awsConfig(ctx)
	if err == nil {
		value, err = deployment.Deployment{Stack: a.stack}.Secrets(cfg, a.owner)(ctx, scheme, name)
	}
	if err != nil && scheme == secret.SchemeParameter {
		return "", fmt.Errorf("%w; to run without AWS, set the environment variable %s", err, variable)
	}
	return value, err
}

var notInVariable = lazy.Regexp(`[^A-Z0-9]`)
