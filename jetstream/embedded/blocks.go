package embedded

import (
	"cmp"
	"encoding/binary"
	"io/fs"
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// A record in one of the server's blocks starts with its length and its sequence, both under flags.
	recordStart  = 4 + 8
	lengthFlags  = 1 << 31
	sequenceFlag = 3 << 62
	// wildJump is more than any two neighbouring messages are likely to be apart.
	wildJump = 1 << 20
)

// distrustIndexes removes the index of each stream in dir whose sequences jump wildly.
//
// With an index, the server takes a block's sequences on trust and makes room for
// all between them, so one flipped bit can use up the machine's memory. Without
// one it checks every message first. A needless removal only slows one start.
func distrustIndexes(dir string, log *slog.Logger) {
	root := os.DirFS(dir)
	indexes, _ := fs.Glob(root, "jetstream/*/streams/*/msgs/index.db") // the patterns are well formed
	for _, index := range indexes {
		blocks, _ := fs.Glob(root, path.Dir(index)+"/*.blk")
		slices.SortFunc(blocks, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
		var last, widest, messages uint64
		for _, block := range blocks {
			eachSequence(filepath.Join(dir, block), func(sequence uint64) {
				if messages++; messages > 1 {
					widest = max(widest, max(sequence, last)-min(sequence, last))
				}
				last = sequence
			})
		}
		if widest > wildJump || messages == 1 && last > wildJump {
			log.Warn("checking every message of a stream that looks damaged", "folder", filepath.Join(dir, path.Dir(index)))
			os.Remove(filepath.Join(dir, index))
		}
	}
}

// eachSequence reads a block as far as it makes sense, and skips the bodies of large messages.
func eachSequence(block string, visit func(uint64)) {
	file, err := os.Open(block)
	if err != nil {
		return
	}
	defer file.Close()
	buffer := make([]byte, 16<<10)
	for offset, n := int64(0), recordStart; n >= recordStart; {
		n, _ = file.ReadAt(buffer, offset)
		at := 0
		for at+recordStart <= n {
			length, sequence := binary.LittleEndian.Uint32(buffer[at:])&^lengthFlags, binary.LittleEndian.Uint64(buffer[at+4:])
			if length < recordStart || length > 1<<30 {
				return
			}
			if sequence != 0 && sequence&sequenceFlag == 0 {
				visit(sequence)
			}
			at += int(length)
		}
		offset += int64(at)
	}
}
