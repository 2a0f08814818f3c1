package copies

// settling is the milliseconds within which everyone who is watching asks for something.
const settling = 20_000

// An audience sums up who made some paired requests, according to one of the two logs.
type audience struct {
	members   map[uint32]member
	handovers map[[2]uint32]bool // from one viewer's line to another's

	// returns counts the lines of a viewer that was seen before, and conflicts
	// those of them in which the other log names someone else than the last time.
	returns, conflicts int
	// turns counts the handovers from a viewer that has handed over before, and surprises
	// those of them that go to someone new. Players on a schedule make next to no surprises.
	turns, surprises int

	// arrivals counts the seconds in which a viewer came who was not there at the start.
	arrivals int
	pauses   map[uint64]bool // the seconds from one arrival to the next

	first, previous, arrived *mark
}

type member struct {
	otherName  uint32 // the viewer that the other log has in its place
	handedOver bool
}

func newAudience() *audience {
	return &audience{members: map[uint32]member{}, handovers: map[[2]uint32]bool{}, pauses: map[uint64]bool{}}
}

// add takes the next line, and the viewer that the other log gives for it.
func (a *audience) add(m *mark, otherName uint32) {
	if a.first == nil {
		a.first = m
	} else if a.previous.viewer != m.viewer {
		a.handOver(a.previous.viewer, m.viewer)
	}
	a.previous = m

	viewer, known := a.members[m.viewer]
	if known {
		a.returns++
		if viewer.otherName != otherName {
			a.conflicts++
		}
	} else if m.time > a.first.time+settling {
		a.arrive(m)
	}
	viewer.otherName = otherName
	a.members[m.viewer] = viewer
}

func (a *audience) handOver(from, to uint32) {
	viewer := a.members[from]
	if viewer.handedOver {
		a.turns++
		if !a.handovers[[2]uint32{from, to}] {
			a.surprises++
		}
	}
	viewer.handedOver = true
	a.members[from] = viewer
	a.handovers[[2]uint32{from, to}] = true
}

func (a *audience) arrive(m *mark) {
	if a.arrived != nil {
		if seconds(m) <= seconds(a.arrived) {
			return
		}
		a.pauses[seconds(m)-seconds(a.arrived)] = true
	}
	a.arrivals++
	a.arrived = m
}

// isRenamed reports whether the other log has one viewer in place of each of these.
// It allows for like lines that were paired crosswise.
func (a *audience) isRenamed() bool { return 10*a.conflicts <= a.returns }

func (a *audience) isUnscheduled() bool { return 8*a.surprises >= a.turns }

// mingles reports whether many viewers watch at once, and ask in no fixed order.
func (a *audience) mingles() bool { return a.surprises >= 32 && a.isUnscheduled() }

// isUnrepeatable reports whether the viewers take turns, or arrive, too
// irregularly for the viewers of another server to do just the same.
func (a *audience) isUnrepeatable() bool {
	return a.mingles() || len(a.pauses) >= 12
}

// Audiences are what both logs say of the same pairs. Anonymising may merge
// viewers, so fine is the one that tells more of them apart.
type audiences struct{ fine, coarse *audience }

// audiencesOf reads the pairs whose viewers differ, and stops once they show enough.
func audiencesOf(pairs []pair, enough func(audiences) bool) audiences {
	own, other := newAudience(), newAudience()
	both := audiences{own, other}
	for _, p := range pairs {
		if p.own.viewer == p.other.viewer {
			continue
		}
		own.add(p.own, p.other.viewer)
		other.add(&p.other.mark, p.own.viewer)
		both = audiences{own, other}
		if len(own.members) < len(other.members) {
			both = audiences{other, own}
		}
		if enough(both) {
			break
		}
	}
	return both
}

// areOne reports whether two servers could not have had such audiences by chance.
func (a audiences) areOne() bool {
	return a.fine.isUnrepeatable() && a.coarse.isUnrepeatable() && a.fine.isRenamed()
}

// seemOne is the lesser evidence that is enough for two logs of one path: viewers
// were merged, or several arrived at the same times, or a crowd keeps to no schedule.
func (a audiences) seemOne(pairs []pair) bool {
	merged := len(a.fine.members) >= len(a.coarse.members)+2
	// A schedule does not show in its first round, so there must have been a surprise.
	unscheduled := a.coarse.surprises > 0 && a.coarse.isUnscheduled()
	crowd := unscheduled && len(a.coarse.members) >= 16 && hasDistinct(pairs, 12, folders)
	return a.fine.isRenamed() && (merged || crowd || a.coarse.arrivals >= 3)
}
