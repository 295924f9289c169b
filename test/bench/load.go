package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"ferry/localstack/install"
)

// load is an API's records on their way into a table.
type load struct {
	dataset
	reader       string // By page number when empty.
	transformSQL string
	inFlight     int // Requests. Zero leaves it to the contender.
	latency      time.Duration
	tls          bool          // To the API, and to the database if that offers it.
	distance     time.Duration // The round trip to the database.
	deletes      bool
	noInfile     bool // The server refuses LOAD DATA LOCAL.
}

// course is a load that is ready to be run once.
type course struct {
	*bench
	*api
	address string // The database's, as the contender is to reach it.
	dir     string // Empty, and removed afterwards.
}

// contender does a load, or the part of one that no tool can do without.
type contender struct {
	name      string
	run       func(context.Context, course) (usage, error)
	readsOnly bool
}

var (
	ferry         = contender{name: "ferry", run: runFerry}
	ferryDeleting = deleting(ferry)
	bento         = contender{name: "bento", run: runBento}
)

// time runs a load once and checks the table. A later edition is loaded over the one before it.
func (b *bench) time(ctx context.Context, l load, who contender) (u usage, err error) {
	rendered := b.rendering(l.dataset)
	c := course{bench: b, api: startAPI(l, rendered.pages), address: b.db.Addr}
	defer c.Close()
	if c.dir, err = os.MkdirTemp("", "ferry-bench-"); err != nil {
		return u, err
	}
	defer os.RemoveAll(c.dir)
	if l.distance > 0 {
		listener, err := relay(c.address, l.distance)
		if err != nil {
			return u, err
		}
		defer listener.Close()
		c.address = listener.Addr().String()
	}
	if err := b.db.reset(ctx, l.shape, !l.noInfile); err != nil {
		return u, err
	}
	if earlier := l.dataset; earlier.edition > 0 {
		earlier.edition, earlier.fewChanged = earlier.edition-1, false
		if _, err := b.sendLists(ctx, earlier, b.loadData); err != nil {
			return u, err
		}
		if err := b.db.flush(ctx); err != nil {
			return u, err
		}
	}

	before, err := b.db.rest()
	if err != nil {
		return u, err
	}
	if u, err = who.run(ctx, c); err != nil || who.readsOnly {
		return u, err
	}
	after, err := usedBy(b.db.pid)
	if err != nil {
		return u, err
	}
	u.mysqlCPU = after.cpu - before
	return u, b.db.verify(ctx, l.shape, rendered.want)
}

// write puts a job file in the course's directory, and returns its path.
func (c course) write(name, job string) (string, error) {
	path := filepath.Join(c.dir, name+".json")
	return path, os.WriteFile(path, []byte(job), 0o600)
}

func (c course) writeJob(name string) (string, error) {
	return c.write(name, c.job("jdbc:mysql://"+c.address+"/"+schema))
}

func runFerry(ctx context.Context, c course) (usage, error) {
	run := func(path string) *exec.Cmd {
		return c.binaries.Command(ctx, nil, "run", path, "--state-dir", filepath.Join(c.dir, "state"))
	}
	if c.reader == bySet {
		path, err := c.write("pages", c.setJob())
		if err == nil {
			err = install.Run(run(path))
		}
		if err != nil {
			return usage{}, err
		}
	}
	path, err := c.writeJob("shipments")
	if err != nil {
		return usage{}, err
	}
	return c.measure(run(path))
}

// deleting gives a contender's job deletes, and its table one row in a thousand that the API lacks.
func deleting(who contender) contender {
	return contender{name: who.name + "-deletes", run: func(ctx context.Context, c course) (usage, error) {
		others := strings.Join(c.each(column.name)[1:], ", ")
		_, err := c.db.pool.ExecContext(ctx, fmt.Sprintf("INSERT INTO loaded (id, %s) SELECT id + 1000000000, %[1]s FROM loaded LIMIT %d", others, c.records/1000+1))
		if err != nil {
			return usage{}, err
		}
		c.deletes = true
		return who.run(ctx, c)
	}}
}

func ferryAt(program string) contender {
	return contender{name: program, run: func(ctx context.Context, c course) (usage, error) {
		other := *c.bench
		other.binaries.Ferry, c.bench = program, &other
		return runFerry(ctx, c)
	}}
}

// runBento has the settings that were found to be its fastest: few threads when the cores are the limit,
// and when latency is, many threads whose small pages are joined into batches.
func runBento(ctx context.Context, c course) (usage, error) {
	program, err := c.bento()
	if err != nil {
		return usage{}, err
	}
	threads, writers, batch, period := 2, 4, 0, ""
	if c.inFlight > 0 {
		threads, batch, period = c.inFlight, 2000, "10ms"
	}
	if c.inFlight == 16 {
		writers, batch = 16, 1000
	}
	cmd := exec.CommandContext(ctx, program, "-c", filepath.Join(c.binaries.Root, bentoModule, "shipments.yaml"))
	cmd.Env = []string{
		"GOGC=400", fmt.Sprint("THREADS=", threads), fmt.Sprint("WRITERS=", writers), fmt.Sprint("BATCH=", batch), "PERIOD=" + period,
		"API=" + c.URL + "/items", "DSN=" + c.db.DSN(schema), "UPSERT=" + c.upsertClause(),
	}
	return c.measure(cmd)
}
