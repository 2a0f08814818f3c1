package agentcmd_test

import (
	"strings"
	"testing"
)

func TestImportWithANewKeepAddsOnlyTheNewLines(t *testing.T) {
	r := newRig(t)
	log := r.write("access.log", lines(0, 10)+strings.ReplaceAll(lines(10, 15), ".ts", ".html")+lines(15, 20))
	r.wantImport(15, "The hub has", "--as", "edge1", log)
	r.wantImport(20, "The hub has", "--as", "edge1", "--keep", "^/v/", log)
	r.wantImport(20, "The hub has", "--as", "edge1", log)
}
