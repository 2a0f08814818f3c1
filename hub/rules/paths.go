package rules

import (
	"github.com/viewtally/viewtally/internal/media"
	"github.com/viewtally/viewtally/internal/naming"
)

// A folder is a path through its last slash, as a Judge remembers it.
type folder struct {
	note uint32 // for its id; see Run.Note
	naming.Folder
}

func readFolder(raw string) folder { return folder{Folder: naming.ReadFolder(raw)} }

// A file is the rest of a path, as a Judge remembers it.
type file struct {
	alike *file // see Judge.alike

	// Its place in the folder where it was last met, which is nearly always the only one.
	folder *folder
	place  naming.Place
	note   uint32 // for that place's id

	class media.Class // beside the above, so that Take brings them all into the cache
	naming.File
}

func readFile(raw string) file {
	read := naming.ReadFile(raw)
	return file{class: read.Class, File: read}
}
