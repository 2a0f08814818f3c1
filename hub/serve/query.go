package serve

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/speed"
	"github.com/viewtally/viewtally/internal/best"
)

// Limits on an ad hoc query.
const (
	MaxGroups     = 2_000_000
	MaxConditions = 1000
	maxDimensions = 32 // repeats included, since each takes memory before it is known for one
)

// A group is the views that share their values on every axis.
type group struct {
	generation.Figures
	sample *generation.View
	viewer uint64 // the last one counted
}

// Query answers an ad hoc question, whole, or gives up when ctx ends.
func (s *State) Query(ctx context.Context, request api.QueryRequest, admin bool) (api.Query, error) {
	period, err := ParsePeriod(request.Range, s.Now)
	if err != nil {
		return api.Query{}, err
	}
	limit, err := limitOf(request.Limit, 0)
	if err != nil {
		return api.Query{}, err
	}
	filters, err := s.filters(request.Where, period, admin)
	if err != nil {
		return api.Query{}, err
	}
	if len(request.By) > maxDimensions {
		return api.Query{}, badRequest("the query names %d dimensions, and may name %d; name each once", len(request.By), maxDimensions)
	}
	query := api.Query{By: []api.Dimension{}}
	var axes []axis
	for _, name := range request.By {
		dimension, axis, err := s.axis(name, period, admin)
		if err != nil {
			return api.Query{}, err
		}
		if !slices.Contains(query.By, dimension) {
			query.By, axes = append(query.By, dimension), append(axes, axis)
		}
	}
	groups, err := s.group(ctx, period.Span, filters, axes)
	if err != nil {
		return api.Query{}, err
	}
	query.Rows = rowsOf(groups, query.By, axes, limit)
	s.Speed.Read(func(reading speed.Reading) { query.Basis = s.basis(period, reading.Window(period.Span).Untouched()) })
	return query, nil
}

func (s *State) filters(conditions []string, period Period, admin bool) (filters []func(*generation.View) bool, err error) {
	if len(conditions) > MaxConditions {
		return nil, badRequest("the query has %d conditions, and may have %d; group by the dimension instead", len(conditions), MaxConditions)
	}
	values := map[string][]string{}
	for _, condition := range conditions {
		name, value, ok := strings.Cut(condition, "=")
		if !ok {
			return nil, badRequest("the condition %q has no =; write it like country=DE", condition)
		}
		name = strings.ToLower(strings.TrimSpace(name))
		values[name] = append(values[name], value)
	}
	for name, values := range values {
		_, axis, err := s.axis(name, period, admin)
		if err != nil {
			return nil, err
		}
		filter, err := axis.filter(values)
		if err != nil {
			return nil, err
		}
		filters = append(filters, filter)
	}
	return filters, nil
}

// group scans the views in the order of their viewers, so that a group's
// distinct viewers are counted by remembering only the last.
func (s *State) group(ctx context.Context, span generation.Span, filters []func(*generation.View) bool, axes []axis) ([]group, error) {
	var groups []group
	index := newGroupIndex(axes)
	from, to := span.From.Millis(), span.To.Millis()
views:
	for i := range s.Generation.Views {
		if i%(1<<16) == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		view := &s.Generation.Views[i]
		if view.First < from || view.First >= to {
			continue
		}
		for _, keep := range filters {
			if !keep(view) {
				continue views
			}
		}
		n := index.number(view)
		if n == len(groups) {
			if n == MaxGroups {
				return nil, badRequest("the query has over %d groups; use fewer dimensions, a shorter range, or export", MaxGroups)
			}
			groups = append(groups, group{sample: view, viewer: ^view.Viewer})
		}
		g := &groups[n]
		g.Views++
		g.Requests += int64(view.Requests)
		g.Bytes += view.Bytes
		if g.viewer != view.Viewer {
			g.viewer = view.Viewer
			g.Viewers++
		}
	}
	if len(axes) == 0 && len(groups) == 0 {
		groups = append(groups, group{})
	}
	return groups, nil
}

// A groupIndex numbers combinations of codes as they first appear. Each stage
// packs the number from the stage before with as many codes as fit.
type groupIndex []stage

type stage struct {
	axes   []axis
	size   uint64
	count  uint32
	dense  []uint32 // one more than each number; for a first stage that is small
	sparse map[uint64]uint32
}

func newGroupIndex(axes []axis) groupIndex {
	stages := groupIndex{{size: 1}}
	for _, a := range axes {
		a.size = max(a.size, 1)
		if stages[len(stages)-1].size > 1<<40/a.size {
			stages = append(stages, stage{size: 1})
		}
		last := &stages[len(stages)-1]
		last.axes, last.size = append(last.axes, a), last.size*a.size
	}
	for i := range stages {
		if i == 0 && stages[i].size <= 1<<22 {
			stages[i].dense = make([]uint32, stages[i].size)
		} else {
			stages[i].sparse = map[uint64]uint32{}
		}
	}
	return stages
}

func (stages groupIndex) number(view *generation.View) int {
	var key uint64
	for i := range stages {
		s := &stages[i]
		for j := range s.axes {
			key = key*s.axes[j].size + s.axes[j].code(view)
		}
		key = uint64(s.number(key))
	}
	return int(key)
}

func (s *stage) number(key uint64) uint32 {
	if s.dense != nil {
		if s.dense[key] == 0 {
			s.count++
			s.dense[key] = s.count
		}
		return s.dense[key] - 1
	}
	number, ok := s.sparse[key]
	if !ok {
		number, s.sparse[key] = s.count, s.count
		s.count++
	}
	return number
}

func rowsOf(groups []group, by []api.Dimension, axes []axis, limit int) []api.Group {
	compareOn := func(i int, a, b *group) int {
		if by[i] == api.DimViewer {
			return cmp.Compare(a.sample.Viewer, b.sample.Viewer)
		}
		return cmp.Compare(axes[i].code(a.sample), axes[i].code(b.sample))
	}
	byTime := len(by) > 0 && (by[0] == api.DimHour || by[0] == api.DimDay)
	first := best.New(limit, func(a, b *group) (order int) {
		if byTime {
			order = compareOn(0, a, b)
		}
		order = cmp.Or(order, cmp.Compare(b.Views, a.Views))
		for i := 0; order == 0 && i < len(axes); i++ {
			order = compareOn(i, a, b)
		}
		return order
	})
	for i := range groups {
		first.Offer(&groups[i])
	}
	sorted := first.Sorted()
	rows, values := make([]api.Group, len(sorted)), make([]string, len(sorted)*len(by))
	for n, g := range sorted {
		rows[n] = api.Group{Views: g.Views, Viewers: g.Viewers, Requests: g.Requests, Bytes: g.Bytes}
		for i, dimension := range by {
			value := &values[n*len(by)+i]
			*value, *rows[n].Field(dimension) = axes[i].value(g.sample), value
		}
	}
	return rows
}
