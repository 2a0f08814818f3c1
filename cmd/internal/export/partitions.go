package export

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"
)

const (
	millisADay = 24 * 60 * 60 * 1000
	// Memory is bounded by the row groups of the files that are open.
	openFiles    = 4
	rowGroupRows = 1 << 16
	pendingRows  = 1024
)

// partitions writes rows into a folder for each UTC date.
type partitions[Row any] struct {
	dir    string
	worker int
	made   int
	open   []*part[Row] // the one last used comes last
}

// A part is one Parquet file.
type part[Row any] struct {
	day     int64
	file    *os.File
	writer  *parquet.GenericWriter[Row]
	pending []Row
}

func newPartitions[Row any](dir string, worker int) *partitions[Row] {
	return &partitions[Row]{dir: dir, worker: worker}
}

// add writes a row under the date of an instant in Unix milliseconds.
func (p *partitions[Row]) add(at int64, row *Row) error {
	day := at / millisADay
	if len(p.open) == 0 || p.open[len(p.open)-1].day != day {
		if err := p.turnTo(day); err != nil {
			return err
		}
	}
	part := p.open[len(p.open)-1]
	if part.pending = append(part.pending, *row); len(part.pending) < pendingRows {
		return nil
	}
	return part.flush()
}

func (p *partitions[Row]) turnTo(day int64) error {
	if i := slices.IndexFunc(p.open, func(part *part[Row]) bool { return part.day == day }); i >= 0 {
		found := p.open[i]
		p.open = append(slices.Delete(p.open, i, i+1), found)
		return nil
	}
	if len(p.open) == openFiles {
		oldest := p.open[0]
		p.open = slices.Delete(p.open, 0, 1)
		if err := oldest.close(); err != nil {
			return err
		}
	}
	dir := filepath.Join(p.dir, "date="+time.UnixMilli(day*millisADay).UTC().Format(time.DateOnly))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(dir, fmt.Sprintf("part-%d-%05d.parquet", p.worker, p.made)))
	if err != nil {
		return err
	}
	p.made++
	writer := parquet.NewGenericWriter[Row](file, parquet.Compression(&zstd.Codec{Level: zstd.SpeedFastest}), parquet.MaxRowsPerRowGroup(rowGroupRows))
	p.open = append(p.open, &part[Row]{day: day, file: file, writer: writer})
	return nil
}

func (p *partitions[Row]) close() (err error) {
	for _, part := range p.open {
		err = errors.Join(err, part.close())
	}
	p.open = nil
	return err
}

func (p *part[Row]) flush() error {
	_, err := p.writer.Write(p.pending)
	p.pending = p.pending[:0]
	return err
}

func (p *part[Row]) close() error {
	return errors.Join(p.flush(), p.writer.Close(), p.file.Sync(), p.file.Close())
}
