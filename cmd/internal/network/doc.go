// Package network tests the real programs across what lies between an agent and
// its hub: a web server, a proxy, and a slow or lossy link.
package network
