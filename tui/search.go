package tui

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/viewtally/viewtally/tui/draw"
)

const longestSearch = 300 // characters

// A search is the text that "/" narrows the ranking by.
type search struct {
	text   []rune
	typing bool
}

func (s *search) query() string { return strings.TrimSpace(string(s.text)) }

func (s *search) add(typed string) {
	s.text = append(s.text, []rune(strings.Trim(typed, "\r\n"))...)
	s.text = s.text[:min(len(s.text), longestSearch)]
}

// press reports whether a key was meant for the search.
func (s *search) press(key tea.KeyPressMsg) bool {
	switch key.String() {
	case "enter":
		s.typing = false
	case "esc":
		*s = search{}
	case "backspace", "ctrl+h":
		s.text = s.text[:max(0, len(s.text)-1)]
	case "ctrl+u", "ctrl+w":
		s.text = nil
	default:
		s.add(key.Text)
		return key.Text != ""
	}
	return true
}

func (s *search) draw(width int) draw.Line {
	line := draw.Join(draw.Key.Text(" / "), draw.Strong.Path(string(s.text), width-4))
	if !s.typing {
		return line
	}
	if line = append(line, draw.Key.Text("▏")...); len(s.text) == 0 {
		line = append(line, draw.Faint.Text("part of an id or title")...)
	}
	return line
}
