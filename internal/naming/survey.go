package naming

import (
	"cmp"
	"math"
	"slices"
)

// A Dictionary numbers ids, from zero and without gaps.
type Dictionary interface {
	// Number adds an id that is new.
	Number(id string) uint32
	// Words returns the ids so far, by number.
	Words() []string
}

// A Use is a set of ways in which an id has come up.
type Use uint16

// The ways.
const (
	// Played says that some media has the id, after its viewer's manifests have had their say.
	Played Use = 1 << iota
	// Given says that a rule or an application chose the id, so that nothing may change it.
	Given
	// Listed says that a manifest has the id, and ListedByName that it is not just its folder's.
	Listed
	ListedByName

	listedByDASH
	direct    // some media has the id by its path alone
	inPieces  // that media is a folder's nameless pieces
	whole     // or whole files
	pointedAt // a beacon has the id
)

// UseOf returns what a request shows of the id that its path gives. It says
// nothing for media with a clue, which is to be observed as a Visit.
func UseOf(shape Shape) Use {
	switch {
	case shape == 0:
		return Played | direct | inPieces | whole
	case !shape.Has(Manifest):
		return 0
	}
	use := Listed
	if !shape.Has(Unnamed) {
		use |= ListedByName
	}
	if shape.Has(DASH) {
		use |= listedByDASH
	}
	return use
}

// A Visit is a named step of media, with its ids as numbers.
type Visit struct {
	Path, Named uint32
	Shape       Shape
	First, Last int64
	Largest     uint32 // the size of its largest response
}

// A Survey gathers what all viewers show of each id, and concludes which ids are one video.
type Survey struct {
	dictionary Dictionary
	facts      []fact // by number
	audiences  map[uint32]*audience
}

// A fact is what is known of one id.
type fact struct {
	use Use
	// Steps with this id by their path have kept it, or been given the target.
	kept, renamed uint32
	target        sole
	// source is the id, by its path, of the media that manifests gave this one.
	source sole
}

// A sole is the one number that something has been, if it has been just one.
type sole uint32

const several sole = math.MaxUint32

func (s *sole) add(number uint32) {
	if *s != 0 && *s != sole(number+1) {
		*s = several
	} else {
		*s = sole(number + 1)
	}
}

func (s sole) get() (number uint32, ok bool) { return uint32(s) - 1, s != 0 && s != several }

// An audience is what is known of those who played an id with a random folder.
type audience struct {
	owner   owner
	steps   int
	largest uint32
	// together counts the steps that began with another under the same anchor, as two cameras do.
	together int
}

// An owner is the one viewer who has fetched something, if there is just one.
type owner struct {
	viewer  uint64
	viewers int // 0, 1, or 2 for several
}

func (o owner) with(other owner) owner {
	if o.viewers == 0 || o == other {
		return other
	}
	return owner{viewers: 2}
}

func (o owner) isSole() bool { return o.viewers == 1 }

// NewSurvey starts a survey of the ids in a dictionary.
func NewSurvey(dictionary Dictionary) *Survey {
	return &Survey{dictionary: dictionary, facts: make([]fact, len(dictionary.Words())), audiences: map[uint32]*audience{}}
}

func (s *Survey) factOf(number uint32) *fact {
	if missing := int(number) + 1 - len(s.facts); missing > 0 {
		s.facts = append(s.facts, make([]fact, missing)...)
	}
	return &s.facts[number]
}

// Mark notes the uses of ids, by number.
func (s *Survey) Mark(uses []Use) {
	for number, use := range uses {
		s.facts[number].use |= use
	}
}

// Observe notes all the visits of one viewer, and may reorder them.
func (s *Survey) Observe(viewer uint64, visits []Visit) {
	opaque := 0
	for i := range visits {
		s.observe(&visits[i])
		if visits[i].Shape.Has(Opaque) && !visits[i].Shape.Has(Pointer) {
			visits[i], visits[opaque] = visits[opaque], visits[i]
			opaque++
		}
	}
	if opaque > 0 {
		s.observeAudiences(viewer, visits[:opaque])
	}
}

func (s *Survey) observe(v *Visit) {
	named, path := s.factOf(v.Named), &s.facts[v.Path]
	named.use |= Played
	switch {
	case v.Shape.Has(Pointer):
		named.use |= pointedAt
	case v.Named != v.Path:
		path.renamed++
		path.target.add(v.Named)
		named.source.add(v.Path)
	case v.Shape.Has(Whole):
		path.kept++
		path.use |= direct | whole
	case v.Shape.Has(Unnamed):
		path.kept++
		path.use |= direct | inPieces
	default:
		path.kept++
		path.use |= direct
	}
}

func (s *Survey) observeAudiences(viewer uint64, visits []Visit) {
	ids := s.dictionary.Words()
	slices.SortFunc(visits, func(a, b Visit) int {
		return cmp.Or(cmp.Compare(a.First, b.First), cmp.Compare(ids[a.Named], ids[b.Named]), cmp.Compare(a.Last, b.Last), cmp.Compare(a.Shape, b.Shape))
	})
	for i, v := range visits {
		a := s.audiences[v.Named]
		if a == nil {
			a = new(audience)
			s.audiences[v.Named] = a
		}
		a.owner = a.owner.with(owner{viewer: viewer, viewers: 1})
		a.steps++
		a.largest = max(a.largest, v.Largest)
		if i > 0 && goTogether(&visits[i-1], &v, ids) {
			a.together++
			s.audiences[visits[i-1].Named].together++
		}
	}
}

// goTogether reports whether two visits in a row are parts of one play.
func goTogether(a, b *Visit, ids []string) bool {
	since := a.Last // one stream's rendition takes over from another
	if a.Shape.Has(Whole) {
		since = a.First
	}
	if a.Named == b.Named || b.First-since > prompt {
		return false
	}
	anchor := anchorFolderOf(ids[a.Named])
	return anchor != "" && anchor == anchorFolderOf(ids[b.Named])
}
