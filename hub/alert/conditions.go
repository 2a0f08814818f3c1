package alert

import (
	"fmt"
	"slices"
	"time"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/fleet"
	"github.com/viewtally/viewtally/internal/text"
)

// Each condition is raised at one level and cleared at a lower one, so that it does not flap.
const (
	spoolRaise, spoolClear = 0.8, 0.6 // of --spool-max
	// A video trends when its last hour has this many views, and this many times its usual hour's.
	trendViews, trendFactor = 100, 4
	// Only the first places of a ranking raise alerts, however busy the whole site gets.
	trendPlaces = 10
)

// A Set is some alerts.
type Set []api.Alert

// Of returns those of some kinds.
func (s Set) Of(kinds ...string) Set {
	return slices.DeleteFunc(slices.Clone(s), func(a api.Alert) bool { return !slices.Contains(kinds, a.Kind) })
}

// AlsoIn returns those whose kind and subject another set has too.
func (s Set) AlsoIn(other Set) Set {
	topics := other.topics()
	return slices.DeleteFunc(slices.Clone(s), func(a api.Alert) bool { return !topics[topicOf(a)] })
}

func (s Set) topics() map[topic]bool {
	topics := make(map[topic]bool, len(s))
	for _, a := range s {
		topics[topicOf(a)] = true
	}
	return topics
}

// OfAgents returns what is wrong with a fleet, given the alerts that are raised.
// An agent is not blamed for the time before the hub started.
func OfAgents(agents []api.AgentStatus, raised Set, started, now time.Time) (holding Set) {
	was := raised.topics()
	for _, agent := range agents {
		if agent.State == api.AgentSilent && (was[topic{api.AgentIsSilent, agent.Name}] || now.Sub(started) > fleet.SilentAfter) {
			holding = append(holding, api.Alert{Kind: api.AgentIsSilent, Subject: agent.Name, Since: agent.LastSeen, Message: fleet.Silence(agent, now)})
		}
		level := spoolRaise
		if was[topic{api.SpoolFilling, agent.Name}] {
			level = spoolClear
		}
		// With no backlog, the spool holds only spare copies, which give way.
		if used := float64(agent.SpoolBytes) / float64(agent.SpoolMax); agent.SpoolMax > 0 && agent.Backlog > 0 && used >= level {
			holding = append(holding, api.Alert{Kind: api.SpoolFilling, Subject: agent.Name, Message: fmt.Sprintf(
				"the spool of agent %s is %.0f%% full, and reading pauses when it is full; check its link to the hub, or raise its --spool-max", agent.Name, 100*used)})
		}
	}
	return holding
}

// OfTrends returns the videos that are trending, given a ranking by trend over the last hour.
func OfTrends(ranking []api.Row, raised Set) (holding Set) {
	was := raised.topics()
	for place, row := range ranking {
		share := 1.0
		if was[topic{api.VideoTrending, row.Video}] {
			share = 0.5
		} else if place >= trendPlaces {
			continue
		}
		views := float64(row.Views)
		if usual := max(views-*row.Trend, 0); views >= share*trendViews && views >= share*trendFactor*usual {
			holding = append(holding, api.Alert{Kind: api.VideoTrending, Subject: row.Video, Message: fmt.Sprintf(
				"%s is trending, with %s in the last hour against a usual %.0f", text.Printable(row.Video), text.Plural(row.Views, "view"), usual)})
		}
	}
	return holding
}
