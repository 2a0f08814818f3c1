// Package catalogue reads a list of videos and titles from CSV, as spreadsheets save it.
package catalogue

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/text"
)

// The names that a header may give the two columns, likeliest first.
var (
	idNames    = []string{"video", "videoid", "id", "path"}
	titleNames = []string{"title", "videotitle", "name"}
)

// headerRows is how far down the header is looked for.
const headerRows = 20

// A layout is one way to read the file.
type layout struct {
	separator rune
	header    int // its line; 0 if there is none
	id, title int // columns; -1 if there is none
	columns   int
}

// ReadFile returns the videos in a file, each once.
func ReadFile(path string) ([]api.Tracked, error) {
	content, err := text.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%w; check the path", err)
	}
	if !utf8.ValidString(content) || strings.ContainsRune(content, 0) {
		return nil, fmt.Errorf(`%s is not UTF-8 text; in the spreadsheet, save it as "CSV UTF-8"`, path)
	}
	content = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(content)
	l, ok := findLayout(content)
	if !ok {
		return nil, fmt.Errorf(`%s has no header that names the ids' column; start it with the line "video,title"`, path)
	}
	videos, err := l.read(content)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", path, err)
	}
	if len(videos) == 0 {
		return nil, fmt.Errorf("%s has no videos under its header", path)
	}
	return videos, nil
}

// rows calls visit with each row that is not empty, its cells trimmed, until visit returns false.
func rows(content string, separator rune, visit func(line int, cells []string) bool) error {
	reader := csv.NewReader(strings.NewReader(content))
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes, reader.TrimLeadingSpace = separator, -1, true, separator != '\t'
	reader.Comment = '`' // the fence around a list that was copied from a chat
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		for i, cell := range cells {
			cells[i] = text.FromCell(strings.TrimSpace(cell))
		}
		for len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		if line, _ := reader.FieldPos(0); len(cells) > 0 && !visit(line, cells) {
			return nil
		}
	}
}

// findLayout picks the separator and row that name the most of the two columns.
// Without a header, a file will do whose first cell is a path.
func findLayout(content string) (best layout, found bool) {
	bestScore := 0
	for _, separator := range ",;\t|" {
		seen := 0
		_ = rows(content, separator, func(line int, cells []string) bool { // read reports any error
			l := layout{separator, line, column(cells, idNames), column(cells, titleNames), len(cells)}
			score := 0
			switch {
			case l.id >= 0 && l.title >= 0:
				score = 5
			case l.id >= 0:
				score = 2 + min(len(cells), 2)
			case seen == 0 && strings.HasPrefix(cells[0], "/") && len(cells) <= 2:
				l, score = layout{separator, 0, 0, 1, 2}, len(cells)
			}
			if score > bestScore {
				best, bestScore = l, score
			}
			seen++
			return seen < headerRows
		})
	}
	return best, bestScore > 0
}

func column(cells, names []string) int {
	for _, name := range names {
		if i := slices.IndexFunc(cells, func(cell string) bool { return letters(cell) == name }); i >= 0 {
			return i
		}
	}
	return -1
}

// letters returns a heading in lower case, without what parts its words.
func letters(heading string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || r == '-' {
			return -1
		}
		return unicode.ToLower(r)
	}, heading)
}

// read returns the videos, or an error that begins with the line's number.
func (l layout) read(content string) (videos []api.Tracked, err error) {
	places := map[string]int{}
	var header []string
	malformed := rows(content, l.separator, func(line int, cells []string) bool {
		if line == l.header {
			header = cells
		}
		if line <= l.header || slices.Equal(cells, header) {
			return true
		}
		video, problem := l.video(cells)
		i, repeated := places[video.Video]
		switch {
		case problem != "":
		case !repeated:
			places[video.Video], videos = len(videos), append(videos, video)
		case videos[i].Title == "":
			videos[i] = video
		case video.Title != "" && video.Title != videos[i].Title:
			problem = fmt.Sprintf("%s is called %q here and %q above; keep one", video.Video, video.Title, videos[i].Title)
		}
		if problem != "" {
			err = fmt.Errorf("%d: %s", line, problem)
		}
		return err == nil
	})
	return videos, errors.Join(err, malformed)
}

func (l layout) video(cells []string) (video api.Tracked, problem string) {
	cell := func(i int) string {
		if i < 0 || i >= len(cells) {
			return ""
		}
		return cells[i]
	}
	video = api.Tracked{Video: cell(l.id), Title: cell(l.title)}
	switch {
	case len(cells) > l.columns:
		return video, fmt.Sprintf("the row has %d cells and the header %d; put a title that contains %q in double quotes", len(cells), l.columns, l.separator)
	case video.Video == "":
		return video, "the row has no id; fill it in or remove the row"
	case strings.Contains(video.Video, "\n") || strings.Contains(video.Title, "\n/"):
		return video, "a cell runs over several rows; close its double quote"
	case len(video.Video) > event.MaxText || len(video.Title) > api.MaxTitle:
		return video, fmt.Sprintf("an id has at most %d bytes and a title %d; shorten it, or close its double quote", event.MaxText, api.MaxTitle)
	}
	video.Title = strings.ReplaceAll(video.Title, "\n", " ")
	return video, ""
}
