package batch

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// inOrder reduces the partitions on all workers, and writes the results in order.
// A result's memory is used again, so reduce must empty it first.
func inOrder[Result any](ctx context.Context, workers int, reduce func(worker, partition int, out *Result) error, write func(*Result)) error {
	results, spares := make([]chan *Result, workers), make([]chan *Result, workers)
	group, ctx := errgroup.WithContext(ctx)
	for worker := range workers {
		const buffers = 8
		results[worker], spares[worker] = make(chan *Result, buffers), make(chan *Result, buffers)
		for range buffers {
			spares[worker] <- new(Result)
		}
		group.Go(func() error {
			for partition := worker; partition < partitions; partition += workers {
				select {
				case out := <-spares[worker]:
					if err := reduce(worker, partition, out); err != nil {
						return err
					}
					results[worker] <- out
				case <-ctx.Done():
					return ctx.Err()
				}
			}
			return nil
		})
	}
	group.Go(func() error {
		for partition := range partitions {
			select {
			case out := <-results[partition%workers]:
				write(out)
				spares[partition%workers] <- out
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	return group.Wait()
}

// cutWhile parts a sorted table after the records at its start that pass a test.
func cutWhile[T any](table []T, passes func(T) bool) (head, rest []T) {
	n := 0
	for n < len(table) && passes(table[n]) {
		n++
	}
	return table[:n], table[n:]
}
