package telemetry

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/valyala/fastjson"
)

// These are RFC 8428's.
const (
	senMLVersion = 10
	// absoluteFrom is the least time, in seconds, that is not relative to the present.
	absoluteFrom = 1 << 28
)

// maxSenMLText leaves room for a device and a metric in one name. A base is
// worked on for every record, so it cannot wait to be checked until it is used.
const maxSenMLText = 4 * MaxName

func isOwnFormat(record *fastjson.Value) bool {
	return record.Exists("device") || record.Exists("values")
}

func isSenML(records []*fastjson.Value) bool {
	return slices.ContainsFunc(records, func(r *fastjson.Value) bool {
		has := func(label string) bool { return r.Exists(label) }
		return !isOwnFormat(r) && (r.GetStringBytes("bn") != nil ||
			r.GetStringBytes("n") != nil && slices.ContainsFunc([]string{"v", "vb", "vs", "vd", "s", "bv"}, has))
	})
}

// An amount is a number that may be absent.
type amount struct {
	value float64
	given bool
}

func (a amount) plus(other amount) amount {
	if a.given && other.given {
		return amount{a.value + other.value, true}
	}
	return cmp.Or(a, other)
}

// fields are those of a record that have a base, or their bases.
type fields struct {
	name, unit       []byte
	time, value, sum amount
}

type senMLRecord struct {
	fields
	other *fastjson.Value // a value that is not a number
}

func (b *body) readField(r *senMLRecord, label []byte, v *fastjson.Value) (err error) {
	text := func(into *[]byte) {
		if *into, err = v.StringBytes(); err != nil {
			err = fmt.Errorf("%q must be a string", label)
		} else if len(*into) > maxSenMLText {
			err = fmt.Errorf("%q has %d bytes, and a device's or a metric's name may have %d", label, len(*into), MaxName)
		}
	}
	number := func(into *amount) {
		into.value, err = b.number(label, v)
		into.given = true
	}
	own, of := label, &r.fields
	if len(label) == 2 && label[0] == 'b' {
		own, of = label[1:], b.bases
	}
	switch string(own) {
	case "n":
		text(&of.name)
	case "u":
		text(&of.unit)
	case "t":
		number(&of.time)
	case "v":
		number(&of.value)
	case "s":
		number(&of.sum)
	case "vb", "vs", "vd":
		r.other = v
	case "bver":
		if v.GetFloat64() > senMLVersion {
			return fmt.Errorf(`"bver" is %.20s, and only SenML up to version %d is understood`, v.String(), senMLVersion)
		}
	default:
		if bytes.HasSuffix(label, []byte("_")) {
			return fmt.Errorf("%.64q is a SenML extension that must be understood, and is not; leave it out", label)
		}
	}
	return err
}

func (b *body) addSenML(record *fastjson.Object) (err error) {
	var r senMLRecord
	record.Visit(func(label []byte, v *fastjson.Value) {
		if err == nil && v.Type() != fastjson.TypeNull {
			err = b.readField(&r, label, v)
		}
	})
	if onlyBases := r.name == nil && r.other == nil && !r.value.given && !r.sum.given && !r.time.given; err != nil || onlyBases {
		return err
	}
	device, metric := b.namesOf(&r)
	if len(device) == 0 {
		return errors.New(`it has no name; give it "bn" or "n"`)
	}
	if device, err = b.name("device", device); err != nil {
		return err
	}
	at, usable, err := b.timeOf(&r)
	if err != nil {
		return err
	}
	value, sum := b.bases.value.plus(r.value), b.bases.sum.plus(r.sum)
	switch {
	case math.IsInf(value.value, 0) || math.IsInf(sum.value, 0):
		return notFinite(metric, []byte("infinite with its base"))
	case !usable || r.other == nil && !value.given && !sum.given:
		b.Skipped++
		return nil
	case r.other != nil:
		err = b.addValue(device, metric, at, r.other)
	case value.given:
		err = b.add(device, metric, at, value.value)
	}
	if err == nil && sum.given {
		err = b.add(device, slices.Concat(metric, []byte(".sum")), at, sum.value)
	}
	return err
}

func (b *body) timeOf(r *senMLRecord) (at int64, usable bool, err error) {
	seconds := b.bases.time.plus(r.time).value
	millis := math.Round(seconds * 1000)
	switch {
	case seconds == 0:
		return untimed, true, nil
	case seconds < absoluteFrom && b.Old:
		return 0, false, nil
	case seconds < absoluteFrom:
		millis += float64(b.now)
	}
	if err := checkTime(millis, b.now); err != nil {
		return 0, false, fmt.Errorf(`"t" with its base, %g seconds, %w`, seconds, err)
	}
	return int64(millis), true, nil
}

// resolvedName matches a name whose base was joined to it, where the seam still shows.
var resolvedName = regexp.MustCompile(`^(?:(urn:dev:[^:/]+:[^:/]+)[:/](.+)|(.+)/([^/]+))$`)

// namesOf takes the base name for the device and the name for the metric. A
// record that has just one is told from the device's others by its unit.
func (b *body) namesOf(r *senMLRecord) (device, metric []byte) {
	const joints = ":/"
	base, name := bytes.TrimRight(b.bases.name, joints), bytes.TrimLeft(r.name, joints)
	if len(base) > 0 && len(name) > 0 {
		return base, name
	}
	if parts := resolvedName.FindSubmatch(name); parts != nil {
		return slices.Concat(parts[1], parts[3]), slices.Concat(parts[2], parts[4])
	}
	if len(name) > 0 && b.Device != "" && !bytes.HasPrefix(name, []byte("urn:")) {
		return []byte(b.Device), name
	}
	if device = firstOf(base, name); device == nil {
		device = []byte(b.Device)
	}
	return device, firstOf(r.unit, b.bases.unit, []byte(unnamed))
}

func firstOf(texts ...[]byte) []byte {
	for _, text := range texts {
		if len(text) > 0 {
			return text
		}
	}
	return nil
}
