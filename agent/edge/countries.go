package edge

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"net/netip"
	"os"
	"sync"
	"time"

	"github.com/oschwald/maxminddb-golang/v2"
)

// settleTime is how long a file that is being written is left alone.
const settleTime = time.Second

// A countryDatabase answers from a copy of a MaxMind DB file, so that its owner
// may overwrite or replace the file at any time. It is safe for concurrent use.
type countryDatabase struct {
	path string

	refreshing sync.Mutex
	tried      fs.FileInfo // the file as it was when last read, well or not
	failedAt   time.Time

	mu      sync.RWMutex
	reader  *maxminddb.Reader
	version int // counts the files taken up
}

func openCountries(path string) (*countryDatabase, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	reader, err := openCopy(path)
	if err != nil {
		return nil, err
	}
	return &countryDatabase{path: path, tried: info, reader: reader}, nil
}

// openCopy maps a nameless copy of the file, which costs memory only for the
// pages in use. Where no copy can be written, it reads the file into memory.
func openCopy(path string) (*maxminddb.Reader, error) {
	// Unlike /tmp, /var/tmp is seldom held in memory.
	for _, dir := range []string{cmp.Or(os.Getenv("TMPDIR"), "/var/tmp"), os.TempDir()} {
		if name, err := copyTo(dir, path); err == nil {
			defer os.Remove(name)
			return maxminddb.Open(name)
		}
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return maxminddb.OpenBytes(data)
}

func copyTo(dir, path string) (name string, err error) {
	from, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer from.Close()
	to, err := os.CreateTemp(dir, "viewtally-*.mmdb")
	if err != nil {
		return "", err
	}
	_, err = io.Copy(to, from)
	if err := errors.Join(err, to.Close()); err != nil {
		return "", errors.Join(err, os.Remove(to.Name()))
	}
	return to.Name(), nil
}

// refresh takes up the file if it has changed and is whole, and returns the
// version in use. Until then the old data serves.
func (d *countryDatabase) refresh() (version int) {
	if d.refreshing.TryLock() {
		d.takeUpChange()
		d.refreshing.Unlock()
	}
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.version
}

func (d *countryDatabase) takeUpChange() {
	info, err := os.Stat(d.path)
	if err != nil || unchanged(info, d.tried) || time.Since(d.failedAt) < settleTime {
		return
	}
	// A file that is overwritten in place may have its old end, and so seem whole.
	if os.SameFile(info, d.tried) && time.Since(info.ModTime()).Abs() < settleTime {
		return
	}
	reader, err := openCopy(d.path)
	if err != nil {
		d.failedAt = time.Now()
		// A file that could not be read is tried again, since mending its permissions does not show as a change.
		if _, unread := errors.AsType[*fs.PathError](err); !unread {
			d.tried = info
		}
		return
	}
	if after, err := os.Stat(d.path); err != nil || !unchanged(info, after) {
		reader.Close()
		return
	}
	d.tried = info
	d.mu.Lock()
	defer d.mu.Unlock()
	d.reader.Close()
	d.reader = reader
	d.version++
}

func unchanged(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

// lookUp returns the ISO 3166-1 code for an address, or zeros if it is not known.
func (d *countryDatabase) lookUp(address netip.Addr) (country [2]byte) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	result := d.reader.Lookup(address.Unmap())
	// MaxMind and DB-IP use the first layout; IPinfo and others the rest.
	for _, path := range [][]any{{"country", "iso_code"}, {"country_code"}, {"country"}} {
		var code string
		if result.DecodePath(&code, path...) == nil && len(code) == 2 {
			return [2]byte{code[0], code[1]}
		}
	}
	return country
}

func (d *countryDatabase) close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.reader.Close()
}
