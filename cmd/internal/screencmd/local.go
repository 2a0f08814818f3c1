package screencmd

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/jetstream"
)

// A job runs beside a hub until its context ends.
type job func(context.Context, *api.Client) error

// withHub runs a hub in this process, and jobs once it answers. When one of
// them returns, the others stop. The hub stops last, so that it takes in what
// agents send on their way out.
func withHub(ctx context.Context, config hub.Config, jobs ...job) error {
	ctx, stopJobs := context.WithCancel(ctx)
	defer stopJobs()
	serving, stopHub := context.WithCancel(context.WithoutCancel(ctx))
	defer stopHub()

	ready, ended := make(chan jetstream.Invite, 1), make(chan error, 1)
	config.Ready = func(admin jetstream.Invite) { ready <- admin }
	go func() {
		ended <- hub.Run(serving, config)
		stopJobs()
	}()
	var err error
	select {
	case <-ctx.Done():
	case admin := <-ready:
		err = runJobs(ctx, admin, jobs)
	}
	stopHub()
	return cmp.Or(<-ended, err)
}

func runJobs(ctx context.Context, admin jetstream.Invite, jobs []job) error {
	client, err := api.Connect(admin)
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var group errgroup.Group
	for _, run := range jobs {
		group.Go(func() error {
			defer stop()
			return run(ctx, client)
		})
	}
	return group.Wait()
}
