package follow

import "errors"

// rewind has a source read again from its first line. Its events keep their
// positions, so the hub adds only those that it lacks.
func (f *Follower) rewind(c *cursor) {
	if c.Reached == nil && c.Lines > 0 {
		c.Reached = new(c.place)
	}
	c.place, c.Finished, c.Rest = place{}, stamp{}, 0
	c.Selection = f.Edge.Selection()
	f.dirty[c.source] = true
}

// checkReached returns errDiffers if a file that is about to be read again is
// not the one that was read before, but only opens like it.
func (f *Follower) checkReached(file *file) error {
	if file.cursor.Reached == nil {
		return nil
	}
	s, err := f.resume(file, file.cursor.Reached)
	if errors.Is(err, errShorter) {
		return nil // a copy that lacks the last lines can still give the others
	}
	if err == nil {
		s.close()
	}
	return err
}
