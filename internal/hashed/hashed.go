// Package hashed looks texts up by their hash alone, which spares the wait for
// memory that comparing them takes. The hash has 128 bits and a secret seed, so
// two texts never share one in practice.
package hashed

import (
	"math/bits"
	"math/rand/v2"

	"github.com/zeebo/xxh3"
)

var seed = rand.Uint64()

// A Key stands for a text. It is never zero.
type Key struct{ place, check uint64 }

// Of returns a text's key.
func Of(text string) Key { return Salted(text, 0) }

// Salted returns the key of a text and a number together.
func Salted(text string, salt uint64) Key {
	hash := xxh3.HashString128Seed(text, seed+salt)
	return Key{hash.Lo, hash.Hi | 1}
}

// Mix returns a salt that stands for another and a text.
func Mix(salt uint64, text []byte) uint64 { return xxh3.HashSeed(text, seed+salt) }

// Short returns 32 bits of the key, which a Table does not go by.
func (k Key) Short() uint32 { return uint32(k.check >> 32) }

// A Table maps keys to values. It is open-addressed, and at most half full.
type Table[T any] struct {
	slots []slot[T]
	used  int
}

type slot[T any] struct {
	key   Key
	value T
}

// Len returns the number of keys.
func (t *Table[T]) Len() int { return t.used }

// Clear forgets all keys, and keeps the memory.
func (t *Table[T]) Clear() {
	clear(t.slots)
	t.used = 0
}

// Grow makes room for n more keys. It must come before Place or Guess.
func (t *Table[T]) Grow(n int) {
	if 2*(t.used+n) >= len(t.slots) {
		t.grow(t.used + n)
	}
}

func (t *Table[T]) grow(keys int) {
	old := t.slots
	t.slots = make([]slot[T], max(2<<bits.Len(uint(keys)), 16))
	// A fresh page that is read before it is written costs two faults, and interrupts every core.
	clear(t.slots)
	for _, s := range old {
		if s.key.check != 0 {
			*t.find(s.key) = s
		}
	}
}

// Place returns where a key's value is, until the next Grow. It adds a key that is new.
func (t *Table[T]) Place(key Key) (value *T, isNew bool) {
	s := t.find(key)
	if isNew = s.key.check == 0; isNew {
		s.key = key
		t.used++
	}
	return &s.value, isNew
}

// Guess returns what is most likely a key's value. It has no branch, so the
// waits of many calls overlap, and leave the slots in the cache for Place.
func (t *Table[T]) Guess(key Key) T { return t.slots[key.place&uint64(len(t.slots)-1)].value }

func (t *Table[T]) find(key Key) *slot[T] {
	mask := uint64(len(t.slots) - 1)
	for i := key.place; ; i++ {
		if s := &t.slots[i&mask]; s.key == key || s.key.check == 0 {
			return s
		}
	}
}
