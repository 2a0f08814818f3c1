package serve

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/rules"
	"github.com/viewtally/viewtally/hub/speed"
	"github.com/viewtally/viewtally/internal/best"
	"github.com/viewtally/viewtally/internal/flat"
)

const maxShares = 20

// labels gives the place in a view of each dimension that is stored as text.
var labels = map[api.Dimension]generation.Label{
	api.DimReferrer: generation.Referrer,
	api.DimDevice:   generation.Device,
	api.DimPlayer:   generation.Player,
	api.DimCountry:  generation.Country,
	api.DimHost:     generation.Host,
	api.DimAgent:    generation.Agent,
}

// Video answers a request about one video.
func (s *State) Video(request api.VideoRequest) (api.Video, error) {
	if request.Video == "" {
		return api.Video{}, badRequest(`say which video, as in {"video":"/vod/ocean"}; top lists the ids`)
	}
	period, err := ParsePeriod(request.Range, s.Now)
	if err != nil {
		return api.Video{}, err
	}
	g, id := s.Generation, request.Video
	index := g.Find(id)
	counted := g.FiguresOf(index, period.Span)
	video := api.Video{Detail: *s.detail(g.StartedOf(index, period.Span), g.FailuresOf(index), period)}
	s.Speed.Read(func(reading speed.Reading) {
		window := reading.Window(period.Span)
		video.Row = s.row(id, counted, reading, window)
		video.Basis = s.basis(period, window.Untouched())
		_, video.Known = reading.Window(generation.AllTime).Of(id)
		err = s.addSeries(&video.Detail, reading, period, request.Step, subject{id: id, index: index})
	})
	_, tracked := s.Catalogue.Title(id)
	video.Known = video.Known || tracked || len(g.StartedOf(index, generation.AllTime))+len(g.FailuresOf(index)) > 0
	return video, err
}

// detail sums up the generation's views with the given indexes, which are by minute.
func (s *State) detail(indexes []uint32, failures []generation.Failure, period Period) *api.Detail {
	g := s.Generation
	d := &api.Detail{Breakdowns: map[api.Dimension][]api.Share{}, Failures: failuresByStatus(failures, period.Span)}
	counts := make([][generation.LabelCount]uint32, g.TextCount())
	var millis, bitrateSum, bitrates int64
	firsts, lasts := make([]uint64, 0, len(indexes)), make([]uint64, 0, len(indexes))
	for view := range g.ViewsAt(indexes) {
		firsts, lasts = append(firsts, uint64(view.First)), append(lasts, uint64(view.Last))
		traits := g.TraitsOf(view)
		for label, text := range &traits.Labels {
			counts[text][label]++
		}
		millis += view.Last - view.First
		if traits.Playback >= rules.Reported {
			d.Playback.ReportingViews++
			d.Playback.ConfirmedPlays += int64(traits.Playback - rules.Reported)
			d.Playback.Stalls += int64(traits.Stalls)
			bitrateSum, bitrates = bitrateSum+traits.BitrateSum(), bitrates+int64(traits.Bitrates)
		}
	}
	d.MeanSeconds = math.Round(float64(millis)/float64(max(len(indexes), 1))) / 1000
	d.Playback.MeanBitrate = (bitrateSum + bitrates/2) / max(bitrates, 1)
	for dimension, label := range labels {
		d.Breakdowns[dimension] = shares(g, counts, label, len(indexes))
	}
	if len(indexes) > 0 {
		peak, at := peakOf(firsts, lasts)
		d.PeakConcurrent, d.PeakAt = peak, time.UnixMilli(at).In(period.zone)
	}
	return d
}

func shares(g *generation.Generation, counts [][generation.LabelCount]uint32, label generation.Label, views int) []api.Share {
	largest := best.New(maxShares, func(a, b int) int { return cmp.Or(cmp.Compare(counts[b][label], counts[a][label]), cmp.Compare(a, b)) })
	for text := range counts {
		if counts[text][label] > 0 {
			largest.Offer(text)
		}
	}
	list, rest := []api.Share{}, int64(views)
	for _, text := range largest.Sorted() {
		list = append(list, api.Share{Value: g.Text(uint32(text)), Views: int64(counts[text][label])})
		rest -= int64(counts[text][label])
	}
	if rest > 0 {
		list = append(list, api.Share{Value: api.Others, Views: rest})
	}
	return list
}

// peakOf returns the most views that were between their first and last request
// at one instant, and the first such instant.
func peakOf(starts, ends []uint64) (peak, at int64) {
	// Small numbers take fewer passes to sort.
	origin := slices.Min(starts)
	for i := range starts {
		starts[i], ends[i] = starts[i]-origin, ends[i]-origin
	}
	starts, spare := flat.Sort(starts, nil)
	ends, _ = flat.Sort(ends, spare)
	ended := 0
	for i, start := range starts {
		for ends[ended] < start {
			ended++
		}
		if open := int64(i + 1 - ended); open > peak {
			peak, at = open, int64(origin+start)
		}
	}
	return peak, at
}

func failuresByStatus(failures []generation.Failure, span generation.Span) []api.Failure {
	requests := map[uint32]int64{}
	for _, f := range failures {
		if span.Holds(f.Minute) {
			requests[f.Status] += int64(f.Requests)
		}
	}
	list := []api.Failure{}
	for _, status := range slices.Sorted(maps.Keys(requests)) {
		list = append(list, api.Failure{Status: int(status), Requests: requests[status]})
	}
	slices.SortStableFunc(list, func(a, b api.Failure) int { return cmp.Compare(b.Requests, a.Requests) })
	return list
}
