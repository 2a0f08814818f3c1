// Package security has only tests: each tries, against a real hub, something
// that docs/security.md says cannot be done.
package security
