package paged

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/cespare/xxhash/v2"

	"ferry/shared/base/fault"
	"ferry/shared/source"
	"ferry/shared/source/httpapi"
	"ferry/shared/source/reply"
)

const (
	partSize = 256 << 10
	maxLine  = 64 << 20

	maxBreaks   = 6 // Broken connections in a row that bring no new record.
	maxRestarts = 3
)

// filePosition is how much of a long reply has been loaded.
type filePosition struct {
	Offset   int64  `json:"offset"` // In its text, after decompression and decoding.
	Sum      uint64 `json:"sum"`    // Of that text, to know it again.
	Count    int    `json:"count"`
	Restarts int    `json:"restarts,omitempty"`
}

// download reads the one reply of a listing of CSV or JSON Lines in parts, if it proves to be long.
//
// It resumes by reading the reply again from the top, not by asking for a range. That works for
// compressed and generated files too, and the text itself then shows whether the file has changed.
type download struct {
	*listing // It makes the request, and reads a short reply as any other.
	at       filePosition

	fetch   *fetch // Nil while no reply is being read in parts.
	lines   *reply.Lines
	sum     *xxhash.Digest
	buffer  []byte // Text that has come and is not yet used.
	ended   bool   // No more will come.
	isShort bool
	done    bool
	notes   []string
}

// brokenError is a failure of the connection in the middle of a reply.
type brokenError struct{ error }

func (d *download) nextPage(ctx context.Context) (Page, error) {
	for breaks := 1; !d.done; breaks++ {
		page, err := d.nextPart(ctx)
		if d.isShort {
			page, err = d.listing.nextPage(ctx)
			page.Notes, d.notes = append(d.notes, page.Notes...), nil
			return page, err
		}
		if err == nil {
			return page, nil
		}
		d.close()
		if _, broke := errors.AsType[brokenError](err); !broke || breaks == maxBreaks {
			return Page{}, err
		}
		d.log.WarnContext(ctx, "the download broke, and is made again", "cause", err, "loaded", d.at.Count)
		if err := d.clock.Sleep(ctx, httpapi.Backoff(breaks)); err != nil {
			return Page{}, err
		}
	}
	return Page{}, io.EOF
}

func (d *download) close() {
	d.abandon()
	d.fetch, d.buffer = nil, nil
}

// open makes the request, and passes over the text that has been loaded.
func (d *download) open(ctx context.Context) error {
	d.fill()
	f := d.pending[0]
	select {
	case <-f.done:
	case <-ctx.Done():
		return ctx.Err()
	}
	if f.long.Stream == nil {
		if d.at.Offset > 0 && f.err == nil && f.refusal == nil {
			if err := d.restart(); err != nil {
				return err
			}
		}
		d.isShort = true
		return nil
	}
	d.fetch, d.lines, d.sum, d.ended = f, reply.NewLines(d.spec), xxhash.New(), false
	if d.at.Offset == 0 {
		return nil
	}
	same, err := d.skipLoaded()
	if err != nil || same {
		return err
	}
	d.close()
	return d.restart()
}

func (d *download) skipLoaded() (same bool, err error) {
	if _, _, err := d.readPart(); err != nil { // For the header.
		return false, err
	}
	d.lines.Restart()
	for rest := d.at.Offset; ; {
		n := int(min(rest, int64(len(d.buffer))))
		d.lines.Skip(string(d.buffer[:n]))
		if d.use(n); rest == int64(n) || d.ended {
			return rest == int64(n) && d.sum.Sum64() == d.at.Sum, nil
		}
		rest -= int64(n)
		if err := d.receive(partSize); err != nil {
			return false, err
		}
	}
}

// restart goes back to the top of a file that is no longer the one whose start was loaded.
func (d *download) restart() error {
	const changed = "the file changed after %d of its records were loaded"
	switch {
	case !d.keyed:
		return fault.Permanent(fmt.Errorf(changed+`, and loading it again would double rows in a table with no key; `+
			`start the run afresh, or give the table a unique key and the writeMode "update"`, d.at.Count))
	case d.at.Restarts == maxRestarts:
		return fault.Permanent(fmt.Errorf(changed+", as it has each time that its download was resumed; ask for a shorter period, or for a file that stays the same", d.at.Count))
	}
	d.notes = append(d.notes, fmt.Sprintf(changed+", so it was loaded again from the top", d.at.Count))
	d.at = filePosition{Restarts: d.at.Restarts + 1}
	return nil
}

// receive reads until the buffer has size bytes, or the reply ends.
func (d *download) receive(size int) error {
	if cap(d.buffer) < size {
		d.buffer = append(make([]byte, 0, size), d.buffer...)
	}
	for len(d.buffer) < size && !d.ended {
		n, err := d.fetch.long.Stream.Read(d.buffer[len(d.buffer):size])
		d.buffer, d.ended = d.buffer[:len(d.buffer)+n], errors.Is(err, io.EOF)
		switch {
		case err == nil || d.ended:
		case fault.IsPermanent(err) || d.sourceCtx.Err() != nil:
			return err
		default:
			return brokenError{fmt.Errorf("%w (after %d records of a long reply)", err, d.at.Count)}
		}
	}
	return nil
}

// readPart returns the records at the start of the buffer, and how much of it they use.
func (d *download) readPart() (doc *reply.Document, used int, err error) {
	for size := partSize; size <= maxLine; size *= 2 {
		if err := d.receive(size); err != nil {
			return nil, 0, err
		}
		text := string(d.buffer)
		if doc, used, err = d.lines.Read(text, d.ended); err != nil {
			return nil, 0, reply.Quote(err, text, d.redactor)
		}
		if used > 0 || d.ended {
			return doc, used, nil
		}
	}
	return nil, 0, fault.Permanent(fmt.Errorf("the reply has a line of more than %d MiB, after %d records; check resultType, and for a quotation mark that is never closed", maxLine>>20, d.at.Count))
}

func (d *download) use(n int) {
	_, _ = d.sum.Write(d.buffer[:n]) // It never fails.
	d.buffer = d.buffer[:copy(d.buffer, d.buffer[n:])]
}

func (d *download) nextPart(ctx context.Context) (page Page, err error) {
	for d.fetch == nil {
		if d.isShort {
			return page, nil
		}
		if err := d.open(ctx); err != nil {
			return page, err
		}
	}
	doc, used, err := d.readPart()
	if err != nil {
		return page, err
	}
	if page.Texts, err = doc.Records(); err == nil {
		err = doc.Failure()
	}
	if err != nil {
		return page, reply.Quote(err, string(d.buffer[:used]), d.redactor)
	}
	d.use(used)
	d.at.Offset, d.at.Sum, d.at.Count = d.at.Offset+int64(used), d.sum.Sum64(), d.at.Count+len(page.Texts)
	page.Params, page.Bytes, page.Notes, page.outcome, d.notes = d.fetch.params, used, d.notes, confirmed, nil
	if !d.ended {
		page.Position, err = json.Marshal(storedListing{File: &d.at})
		return page, err
	}
	if !d.spec.FirstOnly {
		if err := source.FindHints(doc, d.fetch.long.Header, true).Unfinished(d.at.Count); err != nil {
			return page, err
		}
	}
	d.close()
	d.done, page.Last, page.outcome.WithEdited = true, true, true
	page.Position, err = json.Marshal(progress{Done: true})
	return page, err
}
