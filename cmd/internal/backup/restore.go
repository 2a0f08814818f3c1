package backup

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/google/renameio/v2"

	"github.com/viewtally/viewtally/hub/master"
	"github.com/viewtally/viewtally/hub/settings"
	"github.com/viewtally/viewtally/internal/datadir"
	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/jetstream"
	"github.com/viewtally/viewtally/jetstream/streams"
)

// lockFile is all that datadir leaves in a folder.
const lockFile = "lock"

var (
	kinds  = []streams.Kind{settings.Records, master.Segments, master.Ledger}
	digits = regexp.MustCompile(`\d+`)

	errNotBackup = errors.New(`it is not a file that "viewtally backup" wrote`)
)

// Restore makes dir, which must be empty or not exist, into the data folder of
// the hub that a backup was taken from. That hub's first start fills its streams
// from the files. A failure leaves nothing behind.
func Restore(ctx context.Context, path, dir string) (m Manifest, err error) {
	in, err := os.Open(path)
	if err != nil {
		return m, fmt.Errorf("cannot read the backup: %w", err)
	}
	defer in.Close()
	archive := tar.NewReader(in)
	if err := readStart(archive); err != nil {
		return m, fmt.Errorf("%s: %w", path, err)
	}
	release, err := claim(dir)
	if err != nil {
		return m, err
	}
	defer func() { release(err != nil) }()

	// Until the last step, no hub can take the folder for a whole one.
	if err := datadir.MarkUnfinished(dir); err != nil {
		return m, err
	}
	if m, err = unpack(ctx, archive, dir); errors.Is(err, envelope.ErrDamaged) {
		return m, fmt.Errorf("%s: %w; nothing was restored, so use another backup", path, err)
	}
	if err == nil {
		err = master.Adopt(dir, m.Segments)
	}
	if err == nil {
		err = datadir.MarkFinished(dir)
	}
	return m, err
}

// claim locks an empty folder. If told of a failure, release puts all back as it was.
func claim(dir string) (release func(failed bool), err error) {
	made := "" // the outermost folder that does not exist yet
	for missing := filepath.Clean(dir); missing != made; missing = filepath.Dir(missing) {
		if _, err := os.Lstat(missing); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		made = missing
	}
	before, _ := os.ReadDir(dir) // locking will report any error
	locked := slices.ContainsFunc(before, func(entry os.DirEntry) bool { return entry.Name() == lockFile })
	notEmpty := fmt.Errorf("%s is not empty; restore into a new folder, or move that one away first", dir)
	if len(before) > 0 && !locked {
		return nil, notEmpty
	}
	lock, err := datadir.Lock(dir)
	if err != nil {
		return nil, err
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 1 {
		lock.Close()
		return nil, notEmpty
	}
	return func(failed bool) {
		defer lock.Close()
		if !failed {
			return
		}
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
		for folder := filepath.Clean(dir); made != "" && os.Remove(folder) == nil && folder != made; {
			folder = filepath.Dir(folder)
		}
	}, nil
}

func readStart(archive *tar.Reader) error {
	name, data, err := next(archive)
	if err != nil || name != firstEntry {
		return errNotBackup
	}
	_, err = format.Open(data)
	return err
}

func next(archive *tar.Reader) (name string, data []byte, err error) {
	header, err := archive.Next()
	if err == nil && (header.Typeflag != tar.TypeReg || header.Size > jetstream.MaxPayload) {
		err = errors.New("it holds something that no backup does")
	}
	if err == nil {
		data, err = io.ReadAll(archive)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("it is cut short")
	}
	if err != nil {
		return "", nil, format.Damaged(err)
	}
	return header.Name, data, nil
}

func unpack(ctx context.Context, archive *tar.Reader, dir string) (m Manifest, err error) {
	for sum := uint32(0); ctx.Err() == nil; {
		name, data, err := next(archive)
		if err != nil {
			return m, err
		}
		if name == lastEntry {
			return finish(data, sum, dir)
		}
		if err := place(dir, name, data); err != nil {
			return m, err
		}
		sum = extend(sum, name, data)
	}
	return m, ctx.Err()
}

// place checks a file and writes it. No name but those that a hub uses gets through.
func place(dir, name string, data []byte) error {
	if name == inviteFile || name == master.GapFile {
		return renameio.WriteFile(filepath.Join(dir, name), data, 0o600, renameio.WithTempDir(dir))
	}
	number, _ := strconv.ParseUint(digits.FindString(name), 10, 64)
	for _, kind := range kinds {
		if name == kind.Path("", number) {
			if err := kind.Check(number, data); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			return kind.WriteFile(dir, number, data)
		}
	}
	return format.Damaged(fmt.Errorf("it holds %.60q, which no backup does", name))
}

func finish(data []byte, sum uint32, dir string) (m Manifest, err error) {
	payload, err := format.Open(data)
	if err != nil {
		return m, err
	}
	if json.Unmarshal(payload, &m) != nil || m.Checksum != sum {
		return m, format.Damaged(errors.New("its files are not those in its manifest"))
	}
	// Without a file of either kind, the hub would not know that its last segment is lost.
	if _, err := os.Stat(master.Ledger.Path(dir, m.Segments)); err != nil && slices.Contains(m.Lost, m.Segments) {
		return m, master.Ledger.WriteFile(dir, m.Segments, nil)
	}
	return m, nil
}
