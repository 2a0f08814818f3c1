// Package table prints rows for people or as CSV. Either way, text stays text:
// it cannot steer a terminal, and a spreadsheet will not run it.
package table

import (
	"bufio"
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/viewtally/viewtally/internal/text"
)

// A Cell is one value, as people and as programs read it.
type Cell struct {
	shown, raw string
	isNumber   bool
}

// Text is a cell of anyone's text.
func Text(s string) Cell { return Cell{shown: text.Printable(s), raw: text.Cell(s)} }

// Count is a cell with a whole number.
func Count(n int64) Cell { return Number(text.Count(n), strconv.FormatInt(n, 10)) }

// Bytes is a cell with a size.
func Bytes(n int64) Cell { return Number(text.Bytes(n), strconv.FormatInt(n, 10)) }

// Decimal is a cell with a number, which people see to one place.
func Decimal(x float64) Cell {
	return Number(strconv.FormatFloat(x, 'f', 1, 64), strconv.FormatFloat(x, 'f', -1, 64))
}

// Number is a cell with a number that the caller has formatted.
func Number(shown, raw string) Cell { return Cell{shown: shown, raw: raw, isNumber: true} }

// Bool is a cell with yes or no.
func Bool(b bool) Cell {
	if b {
		return Cell{shown: "yes", raw: "true"}
	}
	return Cell{shown: "no", raw: "false"}
}

// Time is a cell with an instant, or an empty one for the zero time.
func Time(t time.Time) Cell {
	if t.IsZero() {
		return Cell{}
	}
	return Cell{shown: t.Format("2006-01-02 15:04"), raw: t.Format(time.RFC3339)}
}

// Shown returns the cell with other text for people.
func (c Cell) Shown(s string) Cell {
	c.shown = text.Printable(s)
	return c
}

// A Table is a header and rows.
type Table struct {
	header []string
	rows   [][]Cell
}

// New returns a table with columns named as in CSV. People see the names in capitals.
func New(header ...string) *Table { return &Table{header: header} }

// Add appends a row, with a cell for each column.
func (t *Table) Add(cells ...Cell) { t.rows = append(t.rows, cells) }

// Len returns the number of rows.
func (t *Table) Len() int { return len(t.rows) }

// CSV writes the table for programs and spreadsheets.
func (t *Table) CSV(w io.Writer) error {
	out := csv.NewWriter(w)
	_ = out.Write(t.header) // errors stay for Error
	record := make([]string, len(t.header))
	for _, row := range t.rows {
		for i, cell := range row {
			record[i] = cell.raw
		}
		_ = out.Write(record)
	}
	out.Flush()
	return out.Error()
}

// widest keeps one long value from pushing every row off the screen.
const widest = 64

// Print writes the table in columns, leaving out those that are empty throughout.
func (t *Table) Print(w io.Writer) error {
	header, widths := make([]Cell, len(t.header)), make([]int, len(t.header))
	for i, name := range t.header {
		header[i].shown = strings.ToUpper(strings.ReplaceAll(name, "_", " "))
		for _, row := range t.rows {
			widths[i] = max(widths[i], min(ansi.StringWidth(row[i].shown), widest))
			header[i].isNumber = header[i].isNumber || row[i].isNumber
		}
		if widths[i] > 0 || len(t.rows) == 0 {
			widths[i] = max(widths[i], len(name))
		}
	}
	out := bufio.NewWriter(w)
	for _, row := range append([][]Cell{header}, t.rows...) {
		var line strings.Builder
		for i, cell := range row {
			switch padding := strings.Repeat(" ", max(widths[i]-ansi.StringWidth(cell.shown), 0)); {
			case widths[i] == 0:
			case cell.isNumber:
				line.WriteString(padding + cell.shown + "  ")
			default:
				line.WriteString(cell.shown + padding + "  ")
			}
		}
		_, _ = out.WriteString(strings.TrimRight(line.String(), " ") + "\n") // the error stays for Flush
	}
	return out.Flush()
}
