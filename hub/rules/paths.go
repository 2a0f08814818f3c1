package rules

import "github.com/viewtally/viewtally/internal/naming"

// A folder is a path through its last slash, as a Judge remembers it.
type folder struct {
	naming.Folder
	note uint32 // for its id; see Run.Note
}

func readFolder(raw string) folder { return folder{Folder: naming.ReadFolder(raw)} }

// A file is the rest of a path, as a Judge remembers it.
type file struct {
	naming.File
	alike *file // see Judge.alike

	// Its place in the folder where it was last met, which is nearly always the only one.
	folder *folder
	place  naming.Place
	note   uint32 // for that place's id
}

func readFile(raw string) file { return file{File: naming.ReadFile(raw)} }

func (f *file) placeIn(folder *folder) naming.Place {
	if f.folder != folder {
		f.folder, f.place, f.note = folder, naming.Locate(&folder.Folder, &f.File), 0
	}
	return f.place
}
