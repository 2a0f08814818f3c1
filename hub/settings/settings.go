// Package settings keeps what a hub is told: the viewer key, invites, rules, the
// catalogue and retractions.
//
// Each change is one checksummed record, appended to a stream by compare-and-set
// and never altered. The settings are what the records add up to, so any hub that
// reads the stream arrives at the same ones. Each hub keeps a second copy as files.
package settings

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/batch"
	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/master"
	"github.com/viewtally/viewtally/hub/rules"
)

// A Record is one change. Exactly one of its fields is set.
type Record struct {
	ViewerKey []byte        `json:"viewer_key,omitempty"`
	Authority string        `json:"authority,omitempty"` // the hub's CA: certificate and key, as PEM
	Invite    *Member       `json:"invite,omitempty"`
	Revoke    string        `json:"revoke,omitempty"`
	Rules     *string       `json:"rules,omitempty"`
	Track     []api.Tracked `json:"track,omitempty"`
	Untrack   []api.Tracked `json:"untrack,omitempty"`
	// The events of a retraction can outgrow a message, so they go first, in parts.
	Part    *Part           `json:"part,omitempty"`
	Retract *api.Retraction `json:"retract,omitempty"`
	Undo    *Undo           `json:"undo,omitempty"`
	// Pin is the generation to serve while the schedule is paused; 0 resumes it.
	Pin *uint64 `json:"pin,omitempty"`
	// Accept gives up on events that are missing. It takes the place of the last such record.
	Accept *master.Acceptance `json:"accept,omitempty"`
}

// A Member is the holder of an invite.
type Member struct {
	api.Member
	PasswordHash string `json:"password_hash"`
}

// A Part is a piece of an encoded master.Identities.
type Part struct {
	Index int    `json:"index"` // 0 begins a new set
	Data  []byte `json:"data"`
}

// An Undo ends a retraction.
type Undo struct {
	ID   uint64    `json:"id"`
	Time time.Time `json:"time"`
}

// Settings are the settings after some record. They never change.
type Settings struct {
	// Sequence is that of the last record.
	Sequence uint64
	// Revision is that of the last record which affects the count.
	Revision uint64

	ViewerKey    []byte
	Authority    string
	Members      map[string]Member
	Rules        *rules.Rules
	RulesVersion uint64
	Catalogue    *Catalogue
	Retractions  []api.Retraction
	// Retracted holds the events of every retraction that has not been undone.
	Retracted *master.Identities
	Pin       uint64
	Accepted  master.Acceptance

	retractedBy []*master.Identities // by retraction
	parts       []byte
}

// Initial returns the settings before any record.
func Initial() *Settings { return &Settings{Rules: rules.Default(), Catalogue: &Catalogue{}} }

// With returns the settings after one more record.
func (s Settings) With(r Record) (*Settings, error) {
	s.Sequence++
	var err error
	switch {
	case r.ViewerKey != nil:
		s.ViewerKey = r.ViewerKey
	case r.Authority != "":
		s.Authority = r.Authority
	case r.Invite != nil:
		s.Members = cloneMap(s.Members)
		s.Members[r.Invite.Name] = *r.Invite
	case r.Revoke != "":
		s.Members = cloneMap(s.Members)
		delete(s.Members, r.Revoke)
	case r.Rules != nil:
		s.Rules, err = rules.Parse("rules", *r.Rules)
		s.RulesVersion, s.Revision = s.RulesVersion+1, s.Sequence
	case r.Track != nil || r.Untrack != nil:
		before := len(s.Catalogue.titles)
		if s.Catalogue = s.Catalogue.with(r.Track, r.Untrack); s.Rules.ListedOnly && len(s.Catalogue.titles) != before {
			s.Revision = s.Sequence
		}
	case r.Part != nil:
		if r.Part.Index == 0 {
			s.parts = nil
		}
		s.parts = slices.Concat(s.parts, r.Part.Data)
	case r.Retract != nil:
		err = s.retract(*r.Retract)
	case r.Undo != nil:
		err = s.undo(*r.Undo)
	case r.Pin != nil:
		s.Pin = *r.Pin
	case r.Accept != nil:
		s.Accepted = *r.Accept
	}
	return &s, err
}

func (s *Settings) retract(retraction api.Retraction) error {
	events, err := master.DecodeIdentities(s.parts)
	if err != nil {
		return err
	}
	retraction.ID = uint64(len(s.Retractions)) + 1
	s.Retractions, s.retractedBy, s.parts = append(slices.Clip(s.Retractions), retraction), append(slices.Clip(s.retractedBy), events), nil
	s.gatherRetracted()
	return nil
}

func (s *Settings) undo(undo Undo) error {
	if undo.ID == 0 || undo.ID > uint64(len(s.Retractions)) {
		return fmt.Errorf(`there is no retraction %d; "viewtally retract --list" shows them`, undo.ID)
	}
	s.Retractions = slices.Clone(s.Retractions)
	retraction := &s.Retractions[undo.ID-1]
	if !retraction.Undone.IsZero() {
		return fmt.Errorf("retraction %d was undone already, at %s", undo.ID, retraction.Undone.Format(time.RFC3339))
	}
	retraction.Undone = undo.Time
	s.gatherRetracted()
	return nil
}

func (s *Settings) gatherRetracted() {
	s.Retracted, s.Revision = new(master.Identities), s.Sequence
	for i, retraction := range s.Retractions {
		if retraction.Undone.IsZero() {
			s.Retracted.Merge(s.retractedBy[i])
		}
	}
}

// CountOptions returns the options of a count that starts now, under these settings.
func (s *Settings) CountOptions(path string, workers int) batch.Options {
	return batch.Options{
		Rules: s.Rules, Listed: s.Catalogue.Has, Path: path, Workers: workers,
		Stamp: generation.Stamp{Created: time.Now(), RulesVersion: s.RulesVersion, Revision: s.Revision},
	}
}

// RetractionRecords returns the records that retract a set of events.
func RetractionRecords(retraction api.Retraction, events *master.Identities) (records []Record) {
	const partSize = 512 << 10
	for data := range slices.Chunk(events.Encode(nil), partSize) {
		records = append(records, Record{Part: &Part{Index: len(records), Data: data}})
	}
	return append(records, Record{Retract: &retraction})
}

func cloneMap[V any](m map[string]V) map[string]V {
	clone := make(map[string]V, len(m)+1)
	maps.Copy(clone, m)
	return clone
}
