// Package clustered tests and measures hubs that share a NATS cluster, all as real processes.
package clustered
