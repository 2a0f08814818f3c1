package naming

import (
	"slices"
	"strings"
)

// keepOnlyPaths undoes the shortening of an id when all of the video's media has one
// id by its path, in top folders where over three quarters of renamed videos are like
// that. The count is the same either way, and people have tracked the longer id.
func (c *conclusion) keepOnlyPaths() {
	paths := make([]sole, len(c.Meanings)) // by video
	for number := range uint32(len(paths)) {
		f, only := &c.facts[number], &paths[c.Meanings[number].Video]
		if f.use&direct != 0 {
			only.add(number)
		}
		if source, ok := f.source.get(); ok && c.facts[source].target != several {
			only.add(source)
		} else if f.source != 0 {
			*only = several
		}
	}
	type census struct{ withOne, withSeveral int }
	folders := map[string]census{}
	for video, only := range paths {
		if only != 0 && only != sole(video+1) {
			folder := topFolderOf(c.ids[video])
			count := folders[folder]
			if only == several {
				count.withSeveral++
			} else {
				count.withOne++
			}
			folders[folder] = count
		}
	}
	for folder, count := range folders {
		if count.withOne > 3*count.withSeveral {
			c.Lessons.SinglePaths = append(c.Lessons.SinglePaths, folder)
		}
	}
	slices.Sort(c.Lessons.SinglePaths)
	c.rename(func(video uint32) (string, Reason) {
		if int(video) >= len(paths) {
			return "", unchanged
		}
		path, ok := paths[video].get()
		if !ok || path == video || !c.Lessons.keepsPath(c.ids[path], c.ids[video]) {
			return "", unchanged
		}
		return throughUUID(c.ids[path]), ByOnlyPath
	})
}

// topFolderOf returns the top folder of an id, or "" for an id at the top.
func topFolderOf(id string) string {
	end := strings.IndexByte(id[min(1, len(id)):], '/')
	return id[:end+1]
}

// keepsPath reports whether a video whose media all has one id by its path is called by that.
func (l *Lessons) keepsPath(path, video string) bool {
	if _, found := slices.BinarySearch(l.SinglePaths, topFolderOf(video)); !found {
		return false
	}
	// A path that is only a piece's, a track's or one viewer's is no name.
	parent, name := split(path)
	isPart := trimRenditions(parent) == video && (mayBeRendition(name) || allWords(name, isStockWord))
	folder, own := split(video)
	isManifestOfFolder := folder == path && !isStreamKey(own)
	if isPart || strings.HasPrefix(video, path) && !isManifestOfFolder {
		return false
	}
	_, hasToken := l.withoutToken(path)
	return !hasToken && !hasSignature(path) && !l.isCollection(throughUUID(path))
}
