package api

// A Dimension is something that views can be grouped and filtered by. A view
// takes each from its first request.
type Dimension string

// The dimensions.
const (
	DimVideo    Dimension = "video"
	DimReferrer Dimension = "referrer"
	DimDevice   Dimension = "device"
	DimPlayer   Dimension = "player" // or browser
	DimCountry  Dimension = "country"
	DimHost     Dimension = "host"
	DimAgent    Dimension = "agent"
	DimHour     Dimension = "hour"
	DimDay      Dimension = "day"
	DimViewer   Dimension = "viewer" // for admins only
)

// Breakdowns lists the dimensions that a Detail is broken down by.
var Breakdowns = []Dimension{DimReferrer, DimDevice, DimPlayer, DimCountry, DimHost, DimAgent}

// A QueryRequest groups and filters the views of the served generation.
type QueryRequest struct {
	Range
	By List `json:"by,omitempty"`
	// Where holds conditions such as "country=DE". Those on one dimension are
	// alternatives; those on different dimensions must all hold.
	Where Conditions `json:"where,omitempty"`
	Limit *int       `json:"limit,omitempty"` // all rows if nil
	Page  string     `json:"page,omitempty"`
}

// A Query is the answer to a QueryRequest: most views first, or in order of
// time if the first dimension is hour or day.
type Query struct {
	Basis
	Paging
	By   []Dimension `json:"by"`
	Rows []Group     `json:"rows"`
}

// A Group is the views that share a value of each dimension asked for. The
// other dimensions are nil.
type Group struct {
	Video    *string `json:"video,omitempty"`
	Referrer *string `json:"referrer,omitempty"`
	Device   *string `json:"device,omitempty"`
	Player   *string `json:"player,omitempty"`
	Country  *string `json:"country,omitempty"`
	Host     *string `json:"host,omitempty"`
	Agent    *string `json:"agent,omitempty"`
	Hour     *string `json:"hour,omitempty"` // RFC 3339
	Day      *string `json:"day,omitempty"`  // 2026-11-02
	Viewer   *string `json:"viewer,omitempty"`

	Views    int64 `json:"views"`
	Viewers  int64 `json:"viewers"`
	Requests int64 `json:"requests"`
	Bytes    int64 `json:"bytes"`
}

// Field returns the group's field for a dimension, or nil if there is no such dimension.
func (g *Group) Field(d Dimension) **string {
	switch d {
	case DimVideo:
		return &g.Video
	case DimReferrer:
		return &g.Referrer
	case DimDevice:
		return &g.Device
	case DimPlayer:
		return &g.Player
	case DimCountry:
		return &g.Country
	case DimHost:
		return &g.Host
	case DimAgent:
		return &g.Agent
	case DimHour:
		return &g.Hour
	case DimDay:
		return &g.Day
	case DimViewer:
		return &g.Viewer
	}
	return nil
}
