package httpapi

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"compress/bzip2"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"ferry/shared/base/fault"
)

const (
	maxLayers = 3   // A .tar.gz that the server compresses once more.
	tarMagic  = 257 // Where a tar file says that it is one.
)

var unsupportedFormats = map[string]string{"\x28\xb5\x2f\xfd": "zstd", "\xfd7zXZ\x00": "xz", "7z\xbc\xaf\x27\x1c": "7z", "Rar!\x1a\x07": "RAR"}

// content is a body with its compression and archive taken off.
type content struct {
	io.Reader
	unpacked bool
	archive  *tempFile // Nil unless the body is a zip file.
}

func (c content) close() {
	if c.archive != nil {
		c.archive.close()
	}
}

// unpack goes by a body's first bytes, since files are served under any type and encoding. A zip file of
// more than limit bytes is refused. The caller closes the content even when there is an error.
func (c *Client) unpack(body io.Reader, coding string, limit int64) (content, error) {
	out := content{Reader: body}
	for layer := 0; ; layer++ {
		buffered := bufio.NewReaderSize(out.Reader, 2*tarMagic)
		peeked, err := buffered.Peek(tarMagic + len("ustar\x00"))
		if out.Reader = buffered; err != nil && !errors.Is(err, io.EOF) {
			return out, err
		}
		switch start := string(peeked); {
		case start == "":
			return out, nil
		case layer > maxLayers:
			return out, fault.Permanent(fmt.Errorf("the reply is compressed more than %d times over", maxLayers))
		case strings.HasPrefix(start, "\x1f\x8b"):
			out.Reader, err = gzip.NewReader(buffered)
		case layer == 0 && coding == "deflate" && start[0] == 'x':
			out.Reader, err = zlib.NewReader(buffered)
		case layer == 0 && coding == "deflate": // IIS leaves out zlib's header.
			out.Reader, err = flate.NewReader(buffered), nil
		case layer == 0 && coding == "br":
			return out, unsupportedFormat("Brotli")
		case strings.HasPrefix(start, "BZh") && strings.Index(start, "1AY&SY") == len("BZh9"):
			out.Reader, err = bzip2.NewReader(buffered), nil
		case out.archive == nil && (strings.HasPrefix(start, "PK\x03\x04") || strings.HasPrefix(start, "PK\x05\x06")):
			if out.archive, err = newTempFile(buffered, limit); err == nil {
				out.Reader, err = c.openZip(out.archive)
			}
		case strings.HasPrefix(start[min(tarMagic, len(start)):], "ustar") && strings.Contains(start, "\x00"):
			out.Reader, err = c.openTar(buffered)
		default:
			return out, checkSupported(start)
		}
		if out.unpacked = true; err != nil {
			return out, err
		}
	}
}

func checkSupported(start string) error {
	for magic, name := range unsupportedFormats {
		if strings.HasPrefix(start, magic) {
			return unsupportedFormat(name)
		}
	}
	return nil
}

func unsupportedFormat(name string) error {
	return fault.Permanent(fmt.Errorf("the reply is compressed with %s, which Ferry does not read; ask for gzip, zip or no compression", name))
}

// wants reports whether a file in an archive may be the reply. Hidden files, which macOS adds, never are.
func (c *Client) wants(name string) bool {
	whole, _ := path.Match(c.archiveFile, name) // A malformed pattern matches nothing.
	base, _ := path.Match(c.archiveFile, path.Base(name))
	return (c.archiveFile == "" || whole || base) && !strings.HasPrefix(path.Base(name), ".")
}

func notOneFile(wanted int, names []string) error {
	return fault.Permanent(fmt.Errorf(`the reply is an archive with %d files to read, not one, among %.300q; choose one with "archiveFile"`, wanted, strings.Join(names, ", ")))
}

func (c *Client) openZip(file *tempFile) (io.Reader, error) {
	archive, err := zip.NewReader(file, file.size)
	if err != nil {
		return nil, fmt.Errorf("the reply is a damaged zip file: %w", err)
	}
	var names []string
	var wanted []*zip.File
	for _, f := range archive.File {
		if f.Name == "xl/workbook.xml" {
			return nil, fault.Permanent(errors.New("the reply is an Excel workbook, which Ferry does not read; ask for CSV"))
		}
		if names = append(names, f.Name); f.Mode().IsRegular() && c.wants(f.Name) {
			wanted = append(wanted, f)
		}
	}
	if len(wanted) != 1 {
		return nil, notOneFile(len(wanted), names)
	}
	const encrypted = 1
	if wanted[0].Flags&encrypted != 0 {
		return nil, fault.Permanent(errors.New("the reply is a zip file with a password, which Ferry does not read; ask for one without"))
	}
	reader, err := wanted[0].Open()
	return reader, fault.Permanent(err)
}

// tarFile reads the one wanted file of a tar archive. A second one shows only after it, and is then an error.
type tarFile struct {
	client  *Client
	source  io.Reader
	archive *tar.Reader
	names   []string
}

func (c *Client) openTar(source io.Reader) (io.Reader, error) {
	f := &tarFile{client: c, source: source, archive: tar.NewReader(source)}
	err := f.seekWanted()
	if errors.Is(err, io.EOF) {
		err = notOneFile(0, f.names)
	}
	return f, err
}

func (f *tarFile) seekWanted() error {
	const mostFiles = 10_000
	for skipped := int64(0); ; {
		header, err := f.archive.Next()
		if err != nil {
			return err
		}
		if f.names = append(f.names, header.Name); header.Typeflag == tar.TypeReg && f.client.wants(header.Name) {
			return nil
		}
		if skipped += header.Size; skipped > MaxStream || len(f.names) > mostFiles {
			return tooLarge(MaxStream)
		}
	}
}

func (f *tarFile) Read(p []byte) (int, error) {
	n, err := f.archive.Read(p)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	if err = f.seekWanted(); err == nil {
		return n, notOneFile(2, f.names)
	}
	if errors.Is(err, io.EOF) { // gzip's checksum comes after the archive's padding.
		if _, err = io.Copy(io.Discard, io.LimitReader(f.source, maxFailure)); err == nil {
			err = io.EOF
		}
	}
	return n, err
}
