// Package backup copies a running hub into one file, and makes a data folder from such a file.
//
// Segments and settings records never change, so those up to the numbers that a
// seal returns are one moment of the hub, whatever it does meanwhile. The file is
// a tar archive of the data folder's own files, followed by a manifest that
// counts them and holds a checksum of them all.
package backup

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"
	"github.com/zeebo/xxh3"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/master"
	"github.com/viewtally/viewtally/hub/settings"
	"github.com/viewtally/viewtally/internal/envelope"
)

const (
	// The first entry has only a format and version; the last has the Manifest.
	firstEntry, lastEntry = "viewtally-backup", "manifest"
	inviteFile            = "admin.invite"
)

var format = envelope.Format{Name: "backup", Magic: "VTk", Version: 1}

// A Manifest says what a backup holds.
type Manifest struct {
	api.Holdings
	Created time.Time `json:"created"`
	// Checksum covers the name and content of every entry before.
	Checksum uint32 `json:"checksum"`
}

// A file is one of a data folder's, and how to ask a hub for it.
type file struct {
	name     string
	request  api.ReadRequest
	optional bool
}

func filesOf(holdings api.Holdings) []file {
	files := []file{{inviteFile, api.ReadRequest{Invite: true}, false}, {master.GapFile, api.ReadRequest{Gaps: true}, true}}
	for n := uint64(1); n <= holdings.Settings; n++ {
		files = append(files, file{settings.Records.Path("", n), api.ReadRequest{Setting: n}, false})
	}
	for n := uint64(1); n <= holdings.Segments; n++ {
		if !slices.Contains(holdings.Lost, n) {
			files = append(files, file{master.Segments.Path("", n), api.ReadRequest{Segment: n}, false})
		}
		files = append(files, file{master.Ledger.Path("", n), api.ReadRequest{Inventory: n}, true})
	}
	return files
}

// Save writes all that a hub has received and been told to path, for its owner's
// eyes only. It replaces an earlier backup, once the new one is whole, and no other file.
func Save(ctx context.Context, client *api.Client, path string) (Manifest, error) {
	if err := checkReplaceable(path); err != nil {
		return Manifest{}, err
	}
	out, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return Manifest{}, fmt.Errorf("cannot write %s: %w; choose another place", path, cause(err))
	}
	defer func() { _ = out.Cleanup() }() // it only removes what is half written
	manifest, err := write(ctx, client, out)
	if err != nil {
		return Manifest{}, err
	}
	return manifest, out.CloseAtomicallyReplace()
}

func checkReplaceable(path string) error {
	info, _ := os.Stat(path) // writing will report any error
	if info == nil || info.Mode().IsRegular() && info.Size() == 0 {
		return nil
	}
	if info.Mode().IsRegular() {
		old, err := os.Open(path)
		if err != nil {
			return err
		}
		defer old.Close()
		if err := readStart(tar.NewReader(old)); err == nil || errors.Is(err, envelope.ErrNewer) {
			return err
		}
	}
	return fmt.Errorf("%s exists and is not a backup; give the name of a new file", path)
}

func write(ctx context.Context, client *api.Client, out io.Writer) (m Manifest, err error) {
	if m.Holdings, err = client.Seal(ctx); err != nil {
		return m, err
	}
	m.Created = time.Now().UTC().Truncate(time.Second)
	archive := tar.NewWriter(out)
	add := func(name string, data []byte) error {
		err := archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(data)), Mode: 0o600, ModTime: m.Created})
		if err == nil {
			_, err = archive.Write(data)
		}
		return err
	}
	if err := add(firstEntry, format.Wrap(nil)); err != nil {
		return m, err
	}
	for _, f := range filesOf(m.Holdings) {
		data, err := client.Read(ctx, f.request)
		if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Code == http.StatusNotFound && f.optional {
			continue
		}
		if err == nil {
			m.Checksum, err = extend(m.Checksum, f.name, data), add(f.name, data)
		}
		if err != nil {
			return m, err
		}
	}
	payload, err := json.Marshal(m)
	if err == nil {
		err = add(lastEntry, format.Wrap(payload))
	}
	return m, errors.Join(err, archive.Close())
}

// extend adds a file to a checksum. It takes a hash of another kind, because the
// CRC of anything that ends in its own CRC is a constant.
func extend(sum uint32, name string, data []byte) uint32 {
	return envelope.Extend(sum, fmt.Appendf(nil, "%s %x\n", name, xxh3.Hash(data)))
}

// cause leaves out the name of a temporary file.
func cause(err error) error {
	if failed, ok := errors.AsType[*os.PathError](err); ok {
		return failed.Err
	}
	return err
}
