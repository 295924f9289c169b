package main

import (
	"errors"
	"slices"

	"ferry/shared/base/fault"
	"ferry/shared/jobfile"
)

// load reads a file and has its credentials masked. It also returns its jobs or, given a stream, that one alone.
func (a *app) load(path string, options jobfile.Options, stream string) (*jobfile.Document, []*jobfile.File, error) {
	options.Today = a.clock.Now()
	doc, err := jobfile.Load(path, options)
	if err != nil {
		return nil, nil, err
	}
	for _, file := range doc.Jobs {
		a.redactor.Add(file.Credentials()...)
	}
	if stream == "" {
		return doc, doc.Jobs, nil
	}
	file, err := doc.Stream(stream)
	return doc, []*jobfile.File{file}, err
}

func (a *app) warnOf(doc *jobfile.Document) {
	for _, warning := range doc.Warnings {
		a.tell("warning: %s", warning)
	}
}

// checkEnvironment refuses an --env that no file has, since the work would go to the default database.
func (f *jobFlags) checkEnvironment(docs ...*jobfile.Document) error {
	if f.environment == "" || slices.ContainsFunc(docs, func(doc *jobfile.Document) bool { return doc.Environments != nil }) {
		return nil
	}
	return fault.Invalidf(`there is no environment %q, since no file here has "environments": add it, or leave out --env`, f.environment)
}

// jobNames has the file that each job comes from.
type jobNames map[string]string

func (names jobNames) claim(path string, files []*jobfile.File) error {
	for _, file := range files {
		if other, taken := names[file.Job.Name]; taken {
			return fault.Invalidf(`the job in %s is called %q too, like the one in %s: give one of them another "name"`, other, file.Job.Name, path)
		}
		names[file.Job.Name] = path
	}
	return nil
}

// readJobFiles reads files and folders, prints their warnings and reports all their problems at once.
func (a *app) readJobFiles(args []string) ([]*jobfile.File, error) {
	options, err := a.flags.options()
	if err != nil {
		return nil, err
	}
	paths, err := jobfile.Find(args...)
	if err != nil {
		return nil, err
	}
	var docs []*jobfile.Document
	var files []*jobfile.File
	var problems []error
	names := jobNames{}
	for _, path := range paths {
		doc, selected, err := a.load(path, options, a.flags.stream)
		if err == nil {
			a.warnOf(doc)
			docs, files, err = append(docs, doc), append(files, selected...), names.claim(path, selected)
		}
		problems = append(problems, err)
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	return files, a.flags.checkEnvironment(docs...)
}
