package spool

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

func TestTheWarningSaysWhatCameDirectlyAndIsLost(t *testing.T) {
	emptied := func([]byte) []byte { return nil }
	noRoot := func(b []byte) []byte { clear(b[:os.Getpagesize()]); return b }
	noFirstBatch := func(b []byte) []byte {
		return bytes.ReplaceAll(b, encodeBatch(0, salvage(b)[0]), make([]byte, len(encodeBatch(0, salvage(b)[0]))))
	}
	for _, tc := range []struct {
		damage       func([]byte) []byte
		newest, sent bool
		want         string
	}{
		{emptied, false, false, "7 of the 7 events that came by HTTP or MQTT from 2"},
		{noFirstBatch, false, false, "3 of the 7 events that came by HTTP or MQTT"},
		{noRoot, false, false, "nothing that came by HTTP or MQTT is lost"},
		{emptied, false, true, "all of it had been sent"},
		{noFirstBatch, true, false, "3 of the 7 events that came by HTTP or MQTT"},
		{noRoot, true, false, "is saved, and anything later may be missing"},
		{emptied, true, false, "cannot be told"},
	} {
		o := options(t.TempDir())
		s := open(t, o)
		funnel, path := s.NewFunnel(time.Millisecond), s.files[0].path
		for _, n := range []int{3, 4} {
			testkit.Must(t, funnel.Store(n, func(_ int, e *event.Event) { e.Kind, e.Path = event.Message, []byte("intro") }))
		}
		for !tc.newest && len(s.files) < 2 {
			fill(t, s, 1, 1)
		}
		if tc.sent {
			parcel, err := s.Unsent(MinSize)
			testkit.Must(t, err)
			s.MarkSent(parcel, len(parcel.Batches))
		}
		s.Close()
		content, err := os.ReadFile(path)
		testkit.Must(t, err)
		testkit.Must(t, os.WriteFile(path, tc.damage(content), 0o600))

		for _, start := range []string{"first", "second"} {
			o = options(o.Dir)
			open(t, o).Close()
			if got := fmt.Sprint(o.Board.Warnings()); !strings.Contains(got, tc.want) {
				t.Errorf("the %s start says %s; want %q", start, got, tc.want)
			}
		}
	}
}

func TestHealthComesBackWithoutNewEvents(t *testing.T) {
	s := open(t, options(t.TempDir()))
	testkit.Must(t, os.RemoveAll(s.options.Dir))
	if commit(s, 1) == nil || s.Health() == nil {
		t.Fatal("a spool without its folder is healthy")
	}
	testkit.Must(t, os.Mkdir(s.options.Dir, 0o700))
	testkit.Must(t, s.Health())
}
