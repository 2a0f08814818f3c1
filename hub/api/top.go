package api

import "time"

// An Order is what a ranking goes by. Ties go by id, bytewise.
type Order string

// The orders of a ranking.
const (
	ByViews   Order = "views"
	ByViewers Order = "viewers"
	ByBytes   Order = "bytes"
	// ByWatching ranks by views with a request in the last minute.
	ByWatching Order = "watching"
	// ByTrending ranks by the last hour's views less the hourly mean of the 24 hours before.
	ByTrending Order = "trending"
)

// Orders lists every Order.
var Orders = []Order{ByViews, ByViewers, ByBytes, ByWatching, ByTrending}

// DefaultLimit is the length of a ranking unless the request gives another.
const DefaultLimit = 100

// A TopRequest asks for a ranking. The zero value is the top 100 of all time.
type TopRequest struct {
	Range
	Limit *int  `json:"limit,omitempty"` // DefaultLimit if nil; 0 for all
	By    Order `json:"by,omitempty"`
	// Search keeps the videos whose id or title contains it, in any case.
	Search string `json:"search,omitempty"`
	// Spark asks for each row's views in this many equal steps across the
	// range; over all time, across the 24 hours up to the newest view.
	Spark int `json:"spark,omitempty"`
	// Detail adds the series and breakdowns of all videos together and, if the
	// range has a start, the views of the equally long period before it.
	Detail bool   `json:"detail,omitempty"`
	Page   string `json:"page,omitempty"`
}

// A Top is a ranking.
type Top struct {
	Basis
	Paging
	By     Order  `json:"by"`
	Total  Total  `json:"total"`
	Videos []Row  `json:"videos"`
	Lines  *Lines `json:"lines,omitempty"` // from the report command only
	*Detail
}

// A Total covers every video in the range, listed or not.
type Total struct {
	Videos   int64 `json:"videos"`
	Views    int64 `json:"views"`
	Requests int64 `json:"requests"`
	Bytes    int64 `json:"bytes"`
	Watching int64 `json:"watching"`
	// PreviousViews is given with TopRequest.Detail.
	PreviousViews *int64 `json:"previous_views,omitempty"`
}

// Lines counts what a report read.
type Lines struct {
	Read       int64 `json:"read"`
	Unreadable int64 `json:"unreadable"`
}

// A Row is one video's figures over a range.
type Row struct {
	Video string `json:"video"`
	Title string `json:"title,omitempty"`

	// The true number of views is always within ViewsLow and ViewsHigh.
	Views     int64 `json:"views"`
	ViewsLow  int64 `json:"views_low"`
	ViewsHigh int64 `json:"views_high"`
	// ViewsCounted is the part of Views that the last recount gave. The rest is
	// the speed layer's, and is negative when late requests joined two views.
	ViewsCounted int64 `json:"views_counted"`
	// Estimated says that some figure of this row may change at the next recount.
	Estimated bool `json:"estimated,omitempty"`

	Viewers  int64 `json:"viewers"`
	Requests int64 `json:"requests"`
	Bytes    int64 `json:"bytes"`
	Watching int64 `json:"watching,omitempty"` // now, whatever the range

	Trend         *float64 `json:"trend,omitempty"`          // with ByTrending
	Spark         []int64  `json:"spark,omitempty"`          // with TopRequest.Spark
	PreviousViews *int64   `json:"previous_views,omitempty"` // with TopRequest.Detail
}

// A VideoRequest asks about one video.
type VideoRequest struct {
	Range
	Video string `json:"video"`
	// Step is the series' step, from "1m". If empty, the hub picks one that
	// gives at most 200 points.
	Step string `json:"step,omitempty"`
}

// A Video is one video's figures, series and breakdowns.
type Video struct {
	Basis
	Row
	Known bool `json:"known"` // tracked, or ever requested
	Detail
}

// Detail is what lies behind a count. The series draws on both layers, and the
// rest on the last recount alone.
type Detail struct {
	Step   string  `json:"step"`
	Series []Point `json:"series"` // without holes
	// Breakdowns has an entry for each of Breakdowns: its twenty largest
	// shares, then one named Others for any that remain.
	Breakdowns map[Dimension][]Share `json:"breakdowns"`

	PeakConcurrent int64     `json:"peak_concurrent"`
	PeakAt         time.Time `json:"peak_at,omitzero"`
	MeanSeconds    float64   `json:"mean_seconds"` // from a view's first request to its last
	Playback       Playback  `json:"playback"`
	Failures       []Failure `json:"failures"` // most frequent first
}

// A Point is the views that started in one step of a series.
type Point struct {
	Time  time.Time `json:"time"`
	Views int64     `json:"views"`
}

// A Share is the views that have one value of a dimension. The value is empty
// where the log gave none.
type Share struct {
	Value string `json:"value"`
	Views int64  `json:"views"`
}

// Others names the share that sums up a breakdown's small values.
const Others = "(others)"

// Playback is what players said of themselves through CMCD.
type Playback struct {
	ReportingViews int64 `json:"reporting_views"` // views with any CMCD
	ConfirmedPlays int64 `json:"confirmed_plays"`
	Stalls         int64 `json:"stalls"`
	MeanBitrate    int64 `json:"mean_bitrate_kbps"`
}

// A Failure counts the media and manifest requests answered with one error status.
type Failure struct {
	Status   int   `json:"status"`
	Requests int64 `json:"requests"`
}
