package serve

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/internal/text"
)

var dimensions = slices.Concat([]api.Dimension{api.DimVideo}, api.Breakdowns, []api.Dimension{api.DimHour, api.DimDay, api.DimViewer})

// An axis reads one dimension of the generation's views.
type axis struct {
	// code gives views with the same value the same number, below size. Codes
	// are in the order of their values. It must see the views in their order.
	code func(*generation.View) uint64
	size uint64
	// value returns the text of a view's value.
	value func(*generation.View) string
	// filter returns a test for the views that have one of some values.
	filter func(values []string) (func(*generation.View) bool, error)
}

func (s *State) axis(name string, period Period, admin bool) (api.Dimension, axis, error) {
	dimension := api.Dimension(strings.ToLower(strings.TrimSpace(name)))
	if dimension == "browser" {
		dimension = api.DimPlayer
	}
	if label, ok := labels[dimension]; ok {
		return dimension, s.labelAxis(label), nil
	}
	switch dimension {
	case api.DimVideo:
		return dimension, s.videoAxis(), nil
	case api.DimHour:
		return dimension, s.timeAxis(period, period.hourOf, time.RFC3339), nil
	case api.DimDay:
		return dimension, s.timeAxis(period, func(m generation.Minute) generation.Minute { return period.dayOf(m, 0) }, time.DateOnly), nil
	case api.DimViewer:
		if !admin {
			return "", axis{}, &api.Error{Code: 403, Message: "only an admin may ask by viewer, on " + api.AdminQuerySubject}
		}
		return dimension, s.viewerAxis(), nil
	}
	return "", axis{}, badRequest("%q is not a dimension%s", name, text.Suggest(name, dimensions))
}

func (s *State) labelAxis(label generation.Label) axis {
	g := s.Generation
	texts := make([]string, g.TextCount())
	return axis{
		code: func(v *generation.View) uint64 { return uint64(g.TraitsOf(v).Labels[label]) },
		size: uint64(g.TextCount()),
		value: func(v *generation.View) string {
			index := g.TraitsOf(v).Labels[label]
			if texts[index] == "" {
				texts[index] = g.Text(index)
			}
			return texts[index]
		},
		filter: func(values []string) (func(*generation.View) bool, error) {
			wanted := make([]bool, g.TextCount())
			for index := range wanted {
				text := g.Text(uint32(index))
				wanted[index] = slices.ContainsFunc(values, func(value string) bool {
					return value == text || label != generation.Agent && strings.EqualFold(strings.TrimSpace(value), text)
				})
			}
			return func(v *generation.View) bool { return wanted[g.TraitsOf(v).Labels[label]] }, nil
		},
	}
}

func (s *State) videoAxis() axis {
	g := s.Generation
	return axis{
		code:  func(v *generation.View) uint64 { return uint64(v.Video) },
		size:  uint64(g.VideoCount()),
		value: func(v *generation.View) string { return string(g.ID(v.Video)) },
		filter: oneOf(
			func(id string) (int, error) { return g.Find(id), nil },
			func(v *generation.View) int { return int(v.Video) }),
	}
}

func (s *State) viewerAxis() axis {
	var last, seen uint64
	return axis{
		code: func(v *generation.View) uint64 {
			if v.Viewer != last {
				last, seen = v.Viewer, seen+1
			}
			return seen
		},
		size:  uint64(len(s.Generation.Views)) + 1,
		value: func(v *generation.View) string { return fmt.Sprintf("%016x", v.Viewer) },
		filter: oneOf(func(digits string) (uint64, error) {
			viewer, err := strconv.ParseUint(strings.TrimSpace(digits), 16, 64)
			if err != nil {
				return 0, badRequest("%q is not a viewer; give the 16 hex digits that a query by viewer shows", digits)
			}
			return viewer, nil
		}, func(v *generation.View) uint64 { return v.Viewer }),
	}
}

// timeAxis reads the hour or day in which views start.
func (s *State) timeAxis(period Period, floor func(generation.Minute) generation.Minute, layout string) axis {
	// Zones are slow, and their offsets are whole quarters of an hour.
	const quarter = 15
	var known [1 << 12]struct{ quarter, start generation.Minute }
	start := func(v *generation.View) generation.Minute {
		q := generation.MinuteOf(v.First) / quarter
		slot := &known[int(q)%len(known)]
		if slot.quarter != q {
			slot.quarter, slot.start = q, max(floor(q*quarter), 0)
		}
		return slot.start
	}
	var first, last generation.Minute
	if started := s.Generation.Started(period.Span); len(started) > 0 {
		first, last = start(&s.Generation.Views[started[0]]), start(&s.Generation.Views[started[len(started)-1]])
	}
	return axis{
		code:  func(v *generation.View) uint64 { return uint64(start(v)-first) / quarter },
		size:  uint64(last-first)/quarter + 1,
		value: func(v *generation.View) string { return period.local(start(v)).Format(layout) },
		filter: oneOf(func(value string) (generation.Minute, error) {
			minute, err := period.parseTime("where", value, s.Now)
			return floor(minute), err
		}, start),
	}
}

// oneOf makes an axis's filter from a way to parse values and a way to read them from views.
func oneOf[T comparable](parse func(string) (T, error), read func(*generation.View) T) func([]string) (func(*generation.View) bool, error) {
	return func(values []string) (func(*generation.View) bool, error) {
		wanted := make(map[T]bool, len(values))
		for _, value := range values {
			parsed, err := parse(value)
			if err != nil {
				return nil, err
			}
			wanted[parsed] = true
		}
		return func(v *generation.View) bool { return wanted[read(v)] }, nil
	}
}
