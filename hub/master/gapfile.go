package master

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/viewtally/viewtally/internal/envelope"
)

var holesFormat = envelope.Format{Name: "list of gaps", Magic: "VTh", Version: 1}

// GapFile is the file in a hub's data folder that lists the gaps that no lost segment explains.
// It exists only while there are some.
const GapFile = "gaps"

func (d *Dataset) holesPath() string { return filepath.Join(d.data, GapFile) }

func (d *Dataset) saveHoles() {
	var kept []*hole
	for _, h := range d.holes {
		if h.Segment == 0 {
			if kept = append(kept, h); h.events != nil {
				h.Stored = h.events.Encode(nil)
			}
		}
	}
	payload, err := json.Marshal(kept)
	if err == nil && len(kept) > 0 {
		err = writeFile(d.holesPath(), holesFormat.Wrap(payload))
	} else if err == nil {
		err = os.RemoveAll(d.holesPath())
	}
	d.unsaved = err != nil // Review tries again
}

func (d *Dataset) loadHoles() error {
	data, err := os.ReadFile(d.holesPath())
	if err == nil {
		d.holes, err = decodeHoles(data)
		d.recountShortfalls()
	}
	switch {
	case errors.Is(err, envelope.ErrDamaged):
		d.log.Error("the hub no longer knows which events it was waiting for", "file", d.holesPath(), "error", err)
		d.open(&hole{Cause: Lost, To: time.Now()})
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s: %w", d.holesPath(), err)
	}
	return nil
}

func decodeHoles(data []byte) (holes []*hole, err error) {
	payload, err := holesFormat.Open(data)
	if err != nil {
		return nil, err
	}
	var stored []hole
	err = json.Unmarshal(payload, &stored)
	for i := 0; i < len(stored) && err == nil; i++ {
		if holes = append(holes, &stored[i]); stored[i].Stored != nil {
			stored[i].events, err = DecodeIdentities(stored[i].Stored)
		}
	}
	if err != nil {
		return nil, holesFormat.Damaged(err)
	}
	return holes, nil
}

func writeFile(path string, data []byte) error {
	return renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}
