package freeport

import "testing"

func TestAPortIsNotGivenTwiceThoughNothingListensOnIt(t *testing.T) {
	before := taken.Load()
	first, err := Loopback()
	if err != nil {
		t.Fatal(err)
	}
	taken.Store(before) // as another process would be that began at the same port
	second, err := Loopback()
	if err != nil {
		t.Fatal(err)
	}
	if first == second {
		t.Errorf("%s was given twice", first)
	}
}
