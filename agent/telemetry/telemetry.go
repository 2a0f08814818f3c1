// Package telemetry reads devices' readings from JSON and SenML.
//
// A body gives all its readings, or an error that names the record and field.
// Every reading has a finite value, a plausible time, and names that can be shown.
package telemetry

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fastjson"

	"github.com/viewtally/viewtally/internal/event"
)

const (
	// MaxName is the most bytes in the name of a device or a metric.
	MaxName = 255
	// maxDepth bounds nesting, since the parser copies the rest of a bad body into its error once for each level.
	maxDepth = 16
)

// A Reading is one number from one device.
type Reading struct {
	Device, Metric []byte
	event.Point
}

// A List is what one body held.
type List struct {
	Readings []Reading
	Skipped  int // values that are neither numbers nor booleans, or have no usable time
}

// Fill makes e the i'th reading.
func (l *List) Fill(i int, e *event.Event) {
	r := &l.Readings[i]
	e.Kind, e.Device, e.Metric, e.Time, e.Value = event.Reading, r.Device, r.Metric, r.Time, r.Value
}

// An Origin is what is known of a body from the way it came.
type Origin struct {
	// Device and Metric name what the body leaves unnamed.
	Device, Metric string
	// Old says that the body was sent at some unknown time in the past, so that
	// only readings with a full time of their own can be used.
	Old bool
}

// A Reader reads bodies. It is safe for concurrent use.
type Reader struct {
	// Skipped adds up those of every List.
	Skipped atomic.Int64

	now   func() time.Time
	clock clock
	// A parsed body is many times its size, so only a few are parsed at once.
	turns    chan struct{}
	scanners sync.Pool
}

// NewReader returns a Reader that asks now for the time of readings without one.
func NewReader(now func() time.Time) *Reader {
	return &Reader{
		now: now, turns: make(chan struct{}, runtime.GOMAXPROCS(0)),
		scanners: sync.Pool{New: func() any { return new(fastjson.Scanner) }},
	}
}

// Read reads a body: a JSON object, an array of them, several of either, or one bare value.
func (r *Reader) Read(data []byte, origin Origin) (*List, error) {
	if record := tooDeep(data); record > 0 {
		return nil, fmt.Errorf("record %d: it is nested over %d deep; send flat records", record, maxDepth)
	}
	r.turns <- struct{}{}
	defer func() { <-r.turns }()
	scanner := r.scanners.Get().(*fastjson.Scanner)
	defer r.scanners.Put(scanner)

	b := &body{Origin: origin, clock: &r.clock, now: r.now().UnixMilli(), names: map[string][]byte{}}
	if err := b.scan(scanner, data); err != nil {
		return nil, fmt.Errorf("record %d: %w", b.records+1, err)
	}
	r.Skipped.Add(int64(b.Skipped))
	return &b.List, nil
}

// tooDeep returns the number of the first record that is nested too deep, or 0.
func tooDeep(data []byte) int {
	record, objects, arrays := 1, 0, 0
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '{':
			objects++
		case '[':
			arrays++
		case ']':
			arrays--
		case '}':
			if objects--; objects == 0 {
				record++
			}
		case '"':
			for i++; i < len(data) && data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
		}
		if objects+arrays > maxDepth {
			return record
		}
	}
	return 0
}

// A body is one call to Read.
type body struct {
	List
	Origin
	clock *clock
	now   int64

	records int               // done so far
	names   map[string][]byte // those found good, copied
	bases   *fields           // those in force, while reading SenML
	scratch []byte
}

func (b *body) scan(scanner *fastjson.Scanner, data []byte) (err error) {
	scanner.InitBytes(data)
	for first := true; err == nil && scanner.Next(); first = false {
		switch v := scanner.Value(); {
		case v.Type() == fastjson.TypeArray:
			b.bases = nil
			err = b.addRecords(v.GetArray())
		case v.Type() == fastjson.TypeObject || !first:
			err = b.addRecords([]*fastjson.Value{v})
		default:
			if err = b.addBare(v); err == nil && (scanner.Next() || scanner.Error() != nil) {
				return errors.New("it is not one number; write a bare value like 41.5, without a unit")
			}
		}
	}
	if err != nil || scanner.Error() == nil {
		return err
	}
	return b.explain(data)
}

func (b *body) addRecords(records []*fastjson.Value) error {
	if b.bases == nil && isSenML(records) {
		b.bases = new(fields)
	}
	b.Readings = slices.Grow(b.Readings, len(records))
	for _, v := range records {
		record, err := v.Object()
		switch {
		case err != nil:
			err = fmt.Errorf("it is a JSON %s, not an object", v.Type())
		case b.bases != nil && !isOwnFormat(v):
			err = b.addSenML(record)
		default:
			err = b.addRecord(record)
		}
		if err != nil {
			return err
		}
		b.records++
	}
	return nil
}

// explain finds the record at which data stops being JSON, which the fast parser does not tell.
func (b *body) explain(data []byte) (err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) {
		_, err = decoder.Token()
	}
	for b.records = 0; err == nil && decoder.More(); {
		if err = decoder.Decode(new(json.RawMessage)); err == nil {
			b.records++
		}
	}
	if infinite := infinity.FindSubmatch(data[decoder.InputOffset():]); infinite != nil {
		return notFinite(infinite[1], infinite[2])
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("it is not JSON: %w", err)
	}
	return errors.New("it is not JSON: it ends too soon, or something follows the last record")
}
