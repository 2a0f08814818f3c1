// Package deploy has the files that install and run viewtally, and their tests.
package deploy
