// Package tui is viewtally's dashboard. It knows a hub only through the public
// API, so a reader's invite is enough.
//
// Drawing and keys never wait for the network. Each question is asked in the
// background, and its last answer stays on show until a newer one comes.
package tui

import (
	"context"
	"errors"
	"io"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/jetstream"
	"github.com/viewtally/viewtally/tui/draw"
)

// A Hub is what the dashboard needs of an *api.Client.
type Hub interface {
	Invite() jetstream.Invite
	Top(context.Context, api.TopRequest) (api.Top, error)
	Video(context.Context, api.VideoRequest) (api.Video, error)
	Readings(context.Context, api.ReadingsRequest) (api.Readings, error)
	Status(context.Context) (api.Status, error)
	Recount(context.Context) (api.Generation, error)
}

// Options adjust a dashboard.
type Options struct {
	// Caption, if set, gives the lines to show above the keys. It must not block.
	Caption func() []string
}

// Run shows the dashboard on the terminal until the user quits or ctx ends.
func Run(ctx context.Context, hub Hub, options Options) error {
	asking, cancel := context.WithCancel(ctx)
	defer cancel()
	program := tea.NewProgram(newModel(asking, hub, options, time.Now), tea.WithoutSignalHandler(), tea.WithFPS(30))
	defer context.AfterFunc(ctx, program.Quit)()
	_, err := program.Run()
	if errors.Is(err, tea.ErrInterrupted) {
		return nil
	}
	return err
}

// Snapshot writes the first rows of the Top screen as plain text.
func Snapshot(ctx context.Context, w io.Writer, hub Hub, rows int) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	status, err := hub.Status(ctx)
	if err != nil {
		return err
	}
	top, err := hub.Top(ctx, api.TopRequest{Limit: &rows, Spark: sparkSteps})
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, snapshot(top, status).String())
	return err
}

func snapshot(top api.Top, status api.Status) draw.Block {
	const width = 120
	block := draw.Block{draw.Join(draw.Plain.Text(status.Now.Local().Format(time.DateTime)+"  "), totals(top), draw.Space(2), exactness(top.Basis))}
	block = append(block, notices(status, top.Warnings)...)
	if len(top.Videos) == 0 {
		return append(block, firstSteps(status)...)
	}
	table := draw.NewTable(ranking{top: top, plain: true}.columns(), len(top.Videos), width)
	block = append(block, table.Head())
	for row := range top.Videos {
		block = append(block, table.Row(row))
	}
	return block
}
