package telemetry

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/valyala/fastjson"

	"github.com/viewtally/viewtally/agent/internal/instant"
	"github.com/viewtally/viewtally/internal/event"
)

// unnamed is the metric of a value that nothing names.
const unnamed = "value"

// A heading is what a record says of all its values.
type heading struct{ device, metric, time, values *fastjson.Value }

func (h *heading) field(key []byte) **fastjson.Value {
	switch string(key) {
	case "device":
		return &h.device
	case "metric":
		return &h.metric
	case "time", "timestamp":
		return &h.time
	case "values":
		return &h.values
	}
	return nil
}

// addRecord reads {"device", "time", "values": {...}}, or the same with the values beside the rest.
func (b *body) addRecord(record *fastjson.Object) error {
	var h heading
	record.Visit(func(key []byte, v *fastjson.Value) {
		if field := h.field(key); field != nil && v.Type() != fastjson.TypeNull {
			*field = v
		}
	})
	device, err := b.nameIn("device", h.device, b.Device)
	if err != nil {
		return err
	}
	at, err := b.timeIn(h.time)
	if err != nil {
		return err
	}
	if h.values != nil {
		if record, err = h.values.Object(); err != nil {
			return errors.New(`"values" must be an object, such as {"temp":41.5}`)
		}
	}
	record.Visit(func(key []byte, v *fastjson.Value) {
		if err != nil || h.values == nil && h.field(key) != nil {
			return
		}
		if h.values == nil && string(key) == unnamed {
			if key, err = b.nameIn("metric", h.metric, cmp.Or(b.Metric, unnamed)); err != nil {
				return
			}
		}
		err = b.addValue(device, key, at, v)
	})
	return err
}

func (b *body) addBare(v *fastjson.Value) error {
	device, err := b.nameIn("device", nil, b.Device)
	if err != nil {
		return err
	}
	return b.addValue(device, []byte(cmp.Or(b.Metric, unnamed)), untimed, v)
}

func (b *body) addValue(device, metric []byte, at int64, v *fastjson.Value) error {
	switch v.Type() {
	case fastjson.TypeTrue:
		return b.add(device, metric, at, 1)
	case fastjson.TypeFalse:
		return b.add(device, metric, at, 0)
	case fastjson.TypeNumber:
		value, err := b.number(metric, v)
		if err != nil {
			return err
		}
		return b.add(device, metric, at, value)
	}
	b.Skipped++
	return nil
}

// add takes a device that name has returned.
func (b *body) add(device, metric []byte, at int64, value float64) (err error) {
	if metric, err = b.name("metric", metric); err != nil {
		return err
	}
	if at == untimed && b.Old {
		b.Skipped++
		return nil
	}
	if at == untimed {
		at, err = b.clock.next(device, metric, b.now)
	}
	b.Readings = append(b.Readings, Reading{device, metric, event.Point{Time: at, Value: value}})
	return err
}

// number parses with strconv, because the parser's own way is not always right in the last bit.
func (b *body) number(field []byte, v *fastjson.Value) (float64, error) {
	b.scratch = v.MarshalTo(b.scratch[:0])
	value, err := strconv.ParseFloat(string(b.scratch), 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return 0, notFinite(field, b.scratch)
	}
	return value, nil
}

// infinity finds how JavaScript and Python spell it, which no JSON parser takes.
var infinity = regexp.MustCompile(`^[^}]*"([^"]*)"\s*:\s*([-+]?Infinity)`)

func notFinite(field, value []byte) error {
	return fmt.Errorf("%.64q is %.64s, which is not a finite number; leave it out, or send null", field, value)
}

// textOf returns a string or a number as text, which lasts until the next call.
func (b *body) textOf(field string, v *fastjson.Value) ([]byte, error) {
	switch v.Type() {
	case fastjson.TypeString:
		return v.GetStringBytes(), nil
	case fastjson.TypeNumber:
		b.scratch = v.MarshalTo(b.scratch[:0])
		return b.scratch, nil
	}
	return nil, fmt.Errorf("%q must be a string or a number", field)
}

// nameIn returns the name in a field, which may be nil.
func (b *body) nameIn(field string, v *fastjson.Value, otherwise string) (name []byte, err error) {
	switch {
	case v == nil && otherwise == "":
		return nil, fmt.Errorf("%q is missing; put it in the record, or add ?%[1]s=NAME to the URL", field)
	case v == nil:
		name = []byte(otherwise)
	default:
		if name, err = b.textOf(field, v); err != nil {
			return nil, err
		}
	}
	return b.name(field, name)
}

// name checks a name, and returns a copy that outlives the parser's memory.
func (b *body) name(field string, name []byte) ([]byte, error) {
	if known, ok := b.names[string(name)]; ok {
		return known, nil
	}
	switch {
	case len(bytes.TrimSpace(name)) == 0:
		return nil, fmt.Errorf("%q is empty; give it a name", field)
	case len(name) > MaxName:
		return nil, fmt.Errorf("%q %.32q… has %d bytes, and may have %d", field, name, len(name), MaxName)
	case !utf8.Valid(name) || bytes.ContainsFunc(name, unicode.IsControl):
		return nil, fmt.Errorf("%q %q must be UTF-8 without control characters", field, name)
	}
	name = bytes.Clone(name)
	b.names[string(name)] = name
	return name, nil
}

// timeIn returns the time in a field, which may be nil.
func (b *body) timeIn(v *fastjson.Value) (int64, error) {
	if v == nil {
		return untimed, nil
	}
	text, err := b.textOf("time", v)
	if err != nil || len(text) == 0 {
		return untimed, err
	}
	at, err := instant.Parse(string(text))
	if err != nil {
		return 0, fmt.Errorf(`"time" %w`, err)
	}
	if err := checkTime(float64(at), b.now); err != nil {
		return 0, fmt.Errorf(`"time" %.64q %w`, text, err)
	}
	return at, nil
}
