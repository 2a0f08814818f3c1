// Package naming works out which video a request is for.
//
// It goes in three stages, each with more evidence than the last:
//
//  1. The path alone gives a first id, without the extension, the piece's number
//     or a plain rendition such as "720p". See Folder, File and Locate.
//  2. The manifests that the same viewer fetched may show that this is only a
//     part of a video. See History.
//  3. Known products, signatures and what all viewers show together settle which
//     ids are one video, and what it is called. See Survey and Lessons.
//
// Every stage is a function of a set of requests, so the order in which they
// arrive changes nothing.
package naming

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"strings"

	"github.com/viewtally/viewtally/internal/media"
)

// A Place is what a path alone says of a request.
type Place struct {
	ID   string
	Clue Clue
}

// A Clue is what the later stages need to know of a path, besides its id. It is
// zero for media that no manifest can rename and that teaches nothing. It holds
// no pointers, and is stored as it is.
type Clue struct {
	Shape Shape
	Tail  Tail
}

// A Shape is a set of facts about a path. The values are stored.
type Shape uint16

// The facts.
const (
	// Manifest is a playlist or a DASH manifest, as evidence.
	Manifest Shape = 1 << iota
	// Media is a request that counts.
	Media
	// Pointer is Media with a manifest's path, such as a page's beacon.
	Pointer
	// Master is a manifest that is called one.
	Master
	// DASH is a DASH manifest, which has no master and is no playlist's.
	DASH
	// Unnamed says that the file's name adds nothing, so the id is its folder.
	Unnamed
	// Trimmed says that the path names a rendition, which the id leaves out.
	Trimmed
	// Whole says that the extension is that of a whole file, such as .mp4.
	Whole
	// Track is a Whole file that is named like a track or a piece of a stream.
	Track
	// Unnumbered is a piece whose path may be the same for every piece of every video.
	Unnumbered
	// Opaque says that a folder has a random name, which may be a token or an id.
	Opaque
)

// Has reports whether s has any of the facts.
func (s Shape) Has(facts Shape) bool { return s&facts != 0 }

// A Tail is what follows the id in the path of a numbered piece, short of the
// last digit. A manifest's name may reach into it: /hls/ep103.ts has the id
// /hls/ep and the tail "10", and may be a piece of ep, of ep1 or of ep10.
type Tail [14]byte

func (t *Tail) bytes() []byte {
	if end := bytes.IndexByte(t[:], 0); end >= 0 {
		return t[:end]
	}
	return t[:]
}

// UnnumberedSpan is how many milliseconds of Unnumbered pieces are named together.
const UnnumberedSpan = 60_000

// At returns the clue of a request at an instant. Nothing but the time tells
// one video's Unnumbered pieces from another's, so that becomes their tail.
func (c Clue) At(time int64) Clue {
	if c.Shape.Has(Unnumbered) {
		binary.BigEndian.PutUint64(c.Tail[:], uint64(time/UnnumberedSpan))
	}
	return c
}

// AsPointer returns the clue of a request for a manifest when that counts as media.
func (c Clue) AsPointer() Clue {
	if c.Shape.Has(Manifest) {
		c.Shape = c.Shape&^Manifest | Media | Pointer
	}
	return c
}

// WithParams returns the place of a request whose kept query parameters name its video.
func (p Place) WithParams(query string) Place {
	named := Place{ID: throughUUID(p.ID) + query}
	if p.Clue.Shape.Has(Manifest) {
		named.Clue.Shape = p.Clue.Shape
	}
	return named
}

// Locate returns the place of a file in a folder.
func Locate(folder *Folder, file *File) Place {
	id, shape := folder.ID, file.shape|folder.shape|Unnamed
	switch {
	case folder.packaged:
		shape &^= Unnumbered
	case file.Class == media.Other && file.shape.Has(Whole):
		id, shape = cmp.Or(folder.Path+file.name, "/"), file.shape|folder.shape&Opaque
	case file.name != "" && !repeatsFolder(folder, file):
		id, shape = folder.prefix+file.name, file.shape|folder.prefixShape
	}
	switch {
	case isSettled(shape, folder, file):
		return Place{ID: id}
	case file.open == "" || folder.packaged:
		return Place{ID: id, Clue: Clue{Shape: shape}}
	}
	return Place{ID: id, Clue: Clue{Shape: shape, Tail: tailOf(id, folder, file)}}
}

// isSettled reports whether a request needs no evidence and gives none. Most
// are like that, and a count spares them the later stages' work.
func isSettled(shape Shape, folder *Folder, file *File) bool {
	switch {
	case shape.Has(Manifest | Opaque):
		return false
	case !shape.Has(Unnamed):
		return shape.Has(Whole) && !shape.Has(Track)
	case folder.packaged:
		return true
	}
	return folder.settled && (file.open == "" || file.name != "" || !isStreamKey(file.open))
}

func tailOf(id string, folder *Folder, file *File) (tail Tail) {
	name, inFolder := strings.CutPrefix(id, folder.prefix)
	switch {
	case inFolder:
		copy(tail[:], strings.TrimPrefix(file.open, name))
	case id+"/" == folder.prefix:
		tail[0] = '/'
		copy(tail[1:], file.open)
	}
	return tail
}

// repeatsFolder reports whether a file is called after its folder, as in
// ocean/ocean.mp4, ocean/ocean3.ts and ocean/ocean_0_003.ts.
func repeatsFolder(folder *Folder, file *File) bool {
	_, own := split(folder.ID)
	rest, repeats := strings.CutPrefix(file.stem, own)
	switch {
	case !repeats || own == "":
		return false
	case file.name == own:
		return true
	case file.Class == media.File:
		return false
	case isNumber(rest):
		return file.Class == media.Segment
	}
	return rest != "" && isSeparator(rune(rest[0])) && isStockStem(rest)
}
