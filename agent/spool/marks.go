package spool

import (
	"bytes"
	"maps"
)

// markBudget is how many bytes of marks a small commit is filled up to with
// those that could wait. It is a little under two pages.
const markBudget = 7 << 10

// Marks say how far inputs have been read, in a form that each input chooses.
// In a commit, an empty value deletes a mark.
type Marks map[string][]byte

// markSize allows for the two lengths that are stored with a mark.
func markSize(key string, value []byte) int { return len(key) + len(value) + 3 }

// A markTable holds the present marks, and knows which file has each. A commit
// writes only those that changed, so a mark must be moved before its file can go.
type markTable struct {
	values Marks
	homes  map[string]*file

	due      map[string]bool // keys that the next commit must write
	dueBytes int
	owed     map[string]bool // keys that some commit must write, before any file is deleted
}

func newMarkTable() markTable {
	return markTable{values: Marks{}, homes: map[string]*file{}, due: map[string]bool{}, owed: map[string]bool{}}
}

// put changes a mark in memory. Its home is the file that holds the new value, or nil if none does yet.
func (t *markTable) put(key string, value []byte, home *file) {
	if old := t.homes[key]; old != nil {
		delete(old.marks, key)
		old.markBytes -= markSize(key, t.values[key])
		delete(t.homes, key)
	}
	if len(value) == 0 {
		delete(t.values, key)
		return
	}
	t.values[key] = value
	if home != nil {
		t.homes[key] = home
		home.marks[key] = true
		home.markBytes += markSize(key, value)
	}
}

// putDue changes a mark, and has the next commit write it.
func (t *markTable) putDue(key string, value []byte) {
	t.put(key, value, nil)
	if !t.due[key] {
		t.due[key] = true
		t.dueBytes += markSize(key, value)
	}
}

// putOwed changes a mark, and has it written when a commit has room.
func (t *markTable) putOwed(key string, value []byte) {
	t.put(key, value, nil)
	t.owed[key] = true
}

// unwritten reports whether any mark is only in memory.
func (t *markTable) unwritten() bool { return len(t.due) > 0 || len(t.owed) > 0 }

// paysAll reports whether writing some marks leaves none owed.
func (t *markTable) paysAll(marks Marks) bool {
	for key := range t.owed {
		if _, written := marks[key]; !written {
			return false
		}
	}
	return true
}

// changes returns those of some marks that differ from the present ones.
func (t *markTable) changes(marks Marks) Marks {
	changed := maps.Clone(marks)
	maps.DeleteFunc(changed, func(key string, value []byte) bool { return bytes.Equal(value, t.values[key]) })
	return changed
}

// required returns the marks that a commit must write: those that it changes, and those that are due.
func (t *markTable) required(changed Marks) Marks {
	marks := Marks{}
	for key := range t.due {
		marks[key] = t.values[key]
	}
	maps.Copy(marks, t.changes(changed))
	return marks
}

// fillUp adds to a commit's marks some that are owed or in old files. A large
// commit takes more, so that old files are emptied as fast as new ones fill.
func (t *markTable) fillUp(marks Marks, old []*file, dataBytes int) {
	size := 0
	for key, value := range marks {
		size += markSize(key, value)
	}
	room := max(markBudget-size, size/2, dataBytes/sparseness)
	fill := func(keys map[string]bool) {
		for key := range keys {
			if room <= 0 {
				return
			}
			if _, taken := marks[key]; !taken {
				marks[key] = t.values[key]
				room -= markSize(key, t.values[key])
			}
		}
	}
	fill(t.owed)
	for _, f := range old {
		fill(f.marks)
	}
}

// written notes that a file now holds a commit's marks.
func (t *markTable) written(marks Marks, f *file) {
	for key, value := range marks {
		t.put(key, value, f)
		delete(t.owed, key)
	}
	t.due, t.dueBytes = map[string]bool{}, 0
}
