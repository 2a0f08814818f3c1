package hub

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/master"
	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/internal/text"
	"github.com/viewtally/viewtally/jetstream/streams"
)

// A verifier is one check of the stored data.
type verifier struct {
	*hub
	api.Verification
	repair bool
	left   *api.Damage // the first that is not repaired
}

// verify checks every checksum.
func (h *hub) verify(ctx context.Context, request api.VerifyRequest) (api.Verification, error) {
	v := verifier{hub: h, repair: request.Repair}
	err := v.run(ctx, v.checkArchives, v.checkJournal, v.checkIntake, v.checkGenerations)
	if err == nil && request.AcceptLoss {
		v.Accepted, err = inTurn(h, h.acceptLoss)(ctx, api.Empty{})
	}
	v.Gaps = describeGaps(h.dataset.Stats())
	v.Whole = v.left == nil && len(v.Gaps) == 0
	return v.Verification, err
}

// scrub repairs what it can, and then trims the intake stream behind the segments that it found whole.
func (h *hub) scrub(ctx context.Context) error {
	v := verifier{hub: h, repair: true}
	if err := v.run(ctx, v.checkArchives, v.checkJournal, v.checkGenerations); err != nil || v.left != nil || !h.leads() {
		return err
	}
	return h.dataset.Trim(ctx, uint64(v.Segments), time.Now().Add(-master.KeepIntake))
}

func (v *verifier) run(ctx context.Context, checks ...func(context.Context) error) error {
	if err := v.catchUp(ctx); err != nil {
		return err
	}
	v.care.verifying.Lock()
	defer v.care.verifying.Unlock()
	v.Damage = []api.Damage{}
	for _, check := range checks {
		if err := check(ctx); err != nil {
			return err
		}
	}
	v.care.unmended.Store(v.left)
	return nil
}

func (v *verifier) found(what, problem string, repaired bool) {
	const most = 100
	damage := api.Damage{What: what, Problem: problem, Repaired: repaired}
	if v.Damaged++; v.Damaged <= most {
		v.Damage = append(v.Damage, damage)
		v.Logger.Warn("found damage", "in", what, "problem", problem, "repaired", repaired)
	}
	if repaired {
		v.Repaired++
	} else if v.left == nil {
		v.left = &damage
	}
}

func (v *verifier) checkArchives(ctx context.Context) error {
	segments, ledger := v.dataset.Archives()
	stats, records := v.dataset.Stats(), v.settings.Current().Sequence
	v.Segments, v.Settings = int64(stats.Segments), int64(records)
	report := func(archive *streams.Archive, damage streams.Damage) {
		v.found(fmt.Sprintf("%s %d", archive.Name, damage.Number), damage.Problem, damage.Repaired)
	}

	all, err := v.settings.Archive().Verify(ctx, records, v.repair)
	if err != nil {
		return err
	}
	for _, damage := range all {
		report(v.settings.Archive(), damage)
	}

	// A lost segment shows as a gap, until that is filled or accepted.
	if all, err = segments.Verify(ctx, stats.Segments, v.repair); err != nil {
		return err
	}
	for _, damage := range all {
		if !damage.Lost {
			report(segments, damage)
		} else if !slices.Contains(v.dataset.Stats().Lost, damage.Number) {
			if err := v.reload(ctx); err != nil {
				return err
			}
		}
	}

	all, err = ledger.Verify(ctx, stats.Segments, v.repair)
	for _, damage := range all {
		if !damage.Lost || !slices.Contains(v.dataset.Stats().Lost, damage.Number) {
			damage.Repaired = damage.Repaired || damage.Lost && v.repair && v.dataset.Relist(ctx, damage.Number)
			report(ledger, damage)
		}
	}
	return err
}

func (v *verifier) checkJournal(context.Context) error {
	if damage := v.dataset.VerifyJournal(v.repair); damage != nil {
		v.found("the tail's journal", damage.Error(), v.repair && v.dataset.VerifyJournal(false) == nil)
	}
	return nil
}

// checkIntake cannot put a message back, but once its events are safe in segments the stream can do without it.
func (v *verifier) checkIntake(ctx context.Context) error {
	messages, missing, err := v.dataset.VerifyIntake(ctx)
	if v.Messages = int64(messages); err != nil || len(missing) == 0 {
		return err
	}
	dropped := false
	if v.repair && v.left == nil && !slices.ContainsFunc(v.dataset.Stats().Gaps, func(g master.Gap) bool { return g.Cause == master.Lost }) {
		dropped, err = v.dataset.DropIntake(ctx, missing[len(missing)-1])
	}
	v.found("the intake stream", fmt.Sprintf("%s cannot be read, from number %d", text.Plural(int64(len(missing)), "message"), missing[0]), dropped)
	return err
}

func (v *verifier) checkGenerations(ctx context.Context) error {
	for _, number := range v.generations.Numbers() {
		g, damage := generation.Open(v.generations.Path(number))
		switch v.Generations++; {
		case damage == nil:
			g.Release()
		case errors.Is(damage, fs.ErrNotExist): // pruned meanwhile
		case !errors.Is(damage, envelope.ErrDamaged):
			return damage
		default:
			// One that is served gives wrong answers, so it cannot wait for a repair.
			served := number == v.current().generation.Number
			if v.repair || served {
				if _, err := inTurn(v.hub, v.replaceGeneration)(ctx, number); err != nil {
					return err
				}
			}
			v.found(fmt.Sprintf("generation %d", number), damage.Error(), v.repair || served)
		}
	}
	return nil
}

func (h *hub) replaceGeneration(ctx context.Context, damaged uint64) (_ api.Empty, err error) {
	if damaged == h.current().generation.Number {
		// The speed layer takes over first, since a recount consults the layers that it replaces.
		if err = h.swap(ctx, h.noGeneration()); err == nil {
			_, err = h.recount(ctx)
		}
	}
	h.generations.Remove(damaged)
	return api.Empty{}, err
}
