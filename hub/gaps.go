package hub

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/master"
	"github.com/viewtally/viewtally/hub/settings"
	"github.com/viewtally/viewtally/internal/text"
	"github.com/viewtally/viewtally/jetstream"
)

// gapWarnings say which events are known to be missing. While there is one, no reply is exact.
func gapWarnings(stats *master.Stats, generation uint64) (warnings []string) {
	const most = 5
	for _, gap := range stats.Gaps[:min(len(stats.Gaps), most)] {
		warnings = append(warnings, explainGap(gap))
	}
	if more := len(stats.Gaps) - most; more > 0 {
		warnings = append(warnings, fmt.Sprintf(`there are %d more gaps; "viewtally verify" lists them`, more))
	}
	if len(warnings) == 0 && stats.Awaited > 0 && !stats.Behind {
		warnings = append(warnings, fmt.Sprintf(`generation %d counts %s that the hub no longer has; "viewtally batch run" brings it up to date`,
			generation, text.Plural(stats.Awaited, "event")))
	}
	return warnings
}

func describeGaps(stats *master.Stats) (gaps []api.Gap) {
	const most = 1000
	for _, gap := range stats.Gaps[:min(len(stats.Gaps), most)] {
		gaps = append(gaps, api.Gap{Cause: string(gap.Cause), Agent: gap.Agent, From: gap.From.UTC(), To: gap.To.UTC(), Events: gap.Events, Message: explainGap(gap)})
	}
	return gaps
}

func explainGap(gap master.Gap) string {
	const accept = `"viewtally verify --accept-loss"`
	whose, when := "", ""
	if gap.Agent != "" {
		whose = " of agent " + gap.Agent
	}
	if !gap.From.IsZero() {
		when = " from " + gap.From.UTC().Format(time.DateTime)
	}
	if !gap.To.IsZero() {
		when += " up to " + gap.To.UTC().Format(time.DateTime) + " UTC"
	}
	switch {
	case gap.Cause == master.Newer:
		return fmt.Sprintf("batches%s, received%s, were written by a newer viewtally; they are kept, and will count once you upgrade the hub", whose, when)
	case gap.Cause == master.Unread && gap.Agent != "":
		return fmt.Sprintf("the hub lacks events that agent %s had sent, and is waiting for it to send them again", gap.Agent)
	case gap.Cause == master.Unread:
		return fmt.Sprintf("the intake stream has lost messages sent%s; the hub is waiting for every agent to send again what is missing (if one never will, run %s)", when, accept)
	case gap.Events > 0 && !gap.Dated:
		// An edited log is a new source, so the hub cannot tell that it holds the requests that are lacking of the old one.
		return fmt.Sprintf(`the hub has lost up to %s%s, received%s; fill the gap with "viewtally import --as %s" and those logs as they were then, `+
			`or give it up with %s; a log that was edited, trimmed or anonymised since gives back the requests that it still has, `+
			`but leaves this number as it is, so accept the loss once it has been read`,
			text.Plural(gap.Events, "event"), whose, when, gap.Agent, accept)
	case gap.Events > 0:
		return fmt.Sprintf(`the hub has lost %s%s,%s; fill the gap with "viewtally import --as %s" and those logs, or give it up with %s`,
			text.Plural(gap.Events, "event"), whose, when, gap.Agent, accept)
	}
	return fmt.Sprintf("the hub has lost events that it received%s, and cannot tell which; import every agent's logs of that time again, then run %s", when, accept)
}

// noteReceipt learns from a heartbeat whether the hub lacks anything that an agent has sent.
func (h *hub) noteReceipt(agent string, beat jetstream.Heartbeat, receipt jetstream.Receipt, came time.Time) {
	if beat.Report == nil {
		return // an import does not end until the hub has it all
	}
	deliveries := beat.Deliveries()
	missing := slices.Contains(receipt.Fates, jetstream.Missing)
	var lost []jetstream.Delivery
	for i, count := range receipt.Counts {
		if shortfall := deliveries[i].Shortfall(count); shortfall > deliveries[i].Lacking {
			missing = true
		} else if shortfall > 0 {
			lost = append(lost, deliveries[i])
		}
	}
	if len(lost) > 0 {
		h.dataset.NoteShortfall(agent, lost)
	}

	answered := !slices.Contains(receipt.Fates, jetstream.Pending) && len(receipt.Counts) == len(deliveries)
	askedAll := beat.Report.Backlog == 0 && len(beat.Sent) < jetstream.MaxExtents
	if beat.Audit != nil {
		askedAll = slices.Contains(beat.Audit.Complete, receipt.Epoch)
	}
	if missing {
		h.dataset.NoteMissing(agent)
	} else if answered && askedAll {
		h.care.checked.Store(agent, came)
	}
}

// overhearLosses opens the gaps that an agent reports to another hub, since it reports each only once.
func (h *hub) overhearLosses(agent string, deliveries []jetstream.Delivery) {
	deliveries = slices.DeleteFunc(deliveries, func(d jetstream.Delivery) bool { return d.Lacking == 0 })
	if len(deliveries) > 0 && !h.dataset.Stats().Behind {
		h.dataset.NoteShortfall(agent, deliveries)
	}
}

// reviewGaps opens the gap of a segment that has proved unreadable, and closes those that agents have filled.
func (h *hub) reviewGaps(ctx context.Context) error {
	if h.dataset.Suspect() {
		if err := h.reload(ctx); err != nil {
			return err
		}
	}
	all, checked := time.Now(), map[string]time.Time{}
	if len(h.dataset.Stats().Gaps) > 0 {
		for _, agent := range h.fleet.Agents(all) {
			stored, _ := h.care.checked.Load(agent.Name)
			if checked[agent.Name], _ = stored.(time.Time); checked[agent.Name].Before(all) {
				all = checked[agent.Name]
			}
		}
		if err := h.catchUp(ctx); err != nil {
			return err
		}
	} else {
		all = time.Time{} // for a gap that opens just now
	}
	h.dataset.Review(h.settings.Current().Accepted, func(agent string) time.Time {
		if at, known := checked[agent]; known {
			return at
		}
		return all
	})
	return nil
}

// reload finds the segments that are lost, and takes their events out of the figures.
func (h *hub) reload(ctx context.Context) error {
	done, err := h.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer done()
	before := len(h.dataset.Stats().Lost)
	if err := h.dataset.Reload(ctx); err != nil || len(h.dataset.Stats().Lost) == before {
		return err
	}
	// The intake stream may still have the events.
	if err := h.catchUp(ctx); err != nil {
		return err
	}
	return h.startOver(ctx)
}

// acceptLoss closes every gap for good, and returns what they were.
func (h *hub) acceptLoss(ctx context.Context, _ api.Empty) ([]api.Gap, error) {
	now := time.Now()
	stats := h.dataset.Stats()
	if len(stats.Gaps) == 0 {
		return nil, nil
	}
	s, err := h.settings.Change(ctx, func(*settings.Settings) ([]settings.Record, error) {
		return []settings.Record{{Accept: &master.Acceptance{Segments: stats.Lost, Until: now}}}, nil
	})
	if err != nil {
		return nil, err
	}
	h.dataset.Review(s.Accepted, func(string) time.Time { return time.Time{} })
	_, err = h.recount(ctx)
	return describeGaps(stats), err
}
