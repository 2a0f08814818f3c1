package streams

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/viewtally/viewtally/internal/envelope"
)

// A listing says which records each copy claims to have.
type listing struct {
	inStream, inFolder map[uint64]bool
	last               uint64
}

func (a *Archive) list(ctx context.Context) (listing, error) {
	l := listing{inStream: map[uint64]bool{}, inFolder: map[uint64]bool{}}
	note := func(set map[uint64]bool, digits string) {
		if number, err := strconv.ParseUint(digits, 10, 64); err == nil {
			set[number], l.last = true, max(l.last, number)
		}
	}
	entries, err := os.ReadDir(filepath.Join(a.data, a.Folder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return l, err
	}
	for _, entry := range entries {
		note(l.inFolder, strings.TrimSuffix(entry.Name(), a.Suffix))
	}
	var info *natsjs.StreamInfo
	stream, err := a.streams.Stream(ctx, a.Stream)
	if err == nil {
		info, err = stream.Info(ctx, natsjs.WithSubjectFilter(a.Prefix+"*"))
	}
	if err != nil {
		return l, fmt.Errorf("list stream %s: %w", a.Stream, err)
	}
	for subject := range info.State.Subjects {
		note(l.inStream, strings.TrimPrefix(subject, a.Prefix))
	}
	return l, nil
}

// Last returns the highest number that either copy has.
func (a *Archive) Last(ctx context.Context) (uint64, error) {
	l, err := a.list(ctx)
	return l.last, err
}

// Mend restores the copies that are missing altogether, up to a number. It reads no others.
func (a *Archive) Mend(ctx context.Context, last uint64) error {
	l, err := a.list(ctx)
	restored := 0
	for number := uint64(1); number <= last && err == nil; number++ {
		if l.inStream[number] != l.inFolder[number] {
			var damage *Damage
			if damage, err = a.inspect(ctx, number, true); damage != nil && damage.Repaired {
				restored++
			}
		}
	}
	if restored > 0 {
		a.log.Warn("restored the second copy of records", "kind", a.Name, "records", restored)
	}
	return err
}

// Damage is what is wrong with the copies of one record.
type Damage struct {
	Number   uint64
	Problem  string
	Lost     bool // neither copy is whole
	Repaired bool
}

// Verify reads both copies of each record up to a number. If told to repair, it
// replaces a bad copy with the good one.
func (a *Archive) Verify(ctx context.Context, last uint64, repair bool) (found []Damage, err error) {
	for number := uint64(1); number <= last && err == nil; number++ {
		var damage *Damage
		if damage, err = a.inspect(ctx, number, repair); damage != nil {
			found = append(found, *damage)
		}
	}
	return found, err
}

func (a *Archive) inspect(ctx context.Context, number uint64, repair bool) (damage *Damage, err error) {
	local, inFile := a.fromFile(number, new(bytes.Buffer))
	stored, inStream := a.fromStream(ctx, number)
	if errors.Is(inFile, envelope.ErrNewer) {
		return nil, inFile
	}
	if inStream != nil && !isDamage(inStream) {
		return nil, fmt.Errorf("%s %d: %w", a.Name, number, inStream)
	}
	damage = &Damage{Number: number}
	switch {
	case inFile != nil && inStream != nil:
		damage.Problem, damage.Lost = "neither copy is whole", true
	case inFile != nil:
		if damage.Problem = inFile.Error(); repair {
			err = a.WriteFile(a.data, number, stored)
		}
	case inStream != nil:
		if damage.Problem = "its copy in stream " + a.Stream + " is missing or damaged"; repair {
			err = a.publish(ctx, number, local) // the last message on a subject is the one that counts
		}
	case !bytes.Equal(local, stored):
		damage.Problem = fmt.Sprintf("%s is whole, but not what stream %s has; move it away if it is from another hub", a.Path(a.data, number), a.Stream)
		return damage, nil
	default:
		return nil, nil
	}
	damage.Repaired = repair && !damage.Lost && err == nil
	return damage, err
}
