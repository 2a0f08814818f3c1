package batch

// standIn marks a number as a place among the unnumbered videos.
const standIn = 1 << 31

// unnumbered gathers the videos of a batch that have yet to be looked up. A large
// catalogue does not fit a cache, and is much quicker to ask for many at once.
type unnumbered struct {
	ids   []string
	notes []*uint32 // each holds one more than its video's number, or may be nil
}

// number returns the number of an id if its note has that, and else a stand-in.
func (u *unnumbered) number(id string, note *uint32) uint32 {
	if note != nil && *note != 0 {
		return *note - 1
	}
	number := standIn | uint32(len(u.ids))
	u.ids, u.notes = append(u.ids, id), append(u.notes, note)
	if note != nil {
		*note = number + 1
	}
	return number
}

// resolve looks up the videos gathered, and starts afresh.
func (u *unnumbered) resolve(ids *dictionary) numbered {
	numbers := ids.numbers(u.ids)
	for i, note := range u.notes {
		// A note may have passed to another video meanwhile.
		if note != nil && *note-1 == standIn|uint32(i) {
			*note = numbers[i] + 1
		}
	}
	u.ids, u.notes = u.ids[:0], u.notes[:0]
	return numbers
}

// numbered has the number that each stand-in stands for.
type numbered []uint32

func (n numbered) replace(video *uint32) {
	if *video&standIn != 0 {
		*video = n[*video&^standIn]
	}
}
