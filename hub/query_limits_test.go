package hub_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/hubtest"
)

func TestAQueryThatRepeatsADimensionWithoutEndIsRefused(t *testing.T) {
	h := hubtest.Start(t, hub.Config{})
	_, err := api.Call[api.Query](t.Context(), h.Client, api.QuerySubject, api.QueryRequest{By: slices.Repeat([]string{"host"}, 100_000)})
	if !strings.Contains(fmt.Sprint(err), "names 100000 dimensions, and may name 32") {
		t.Errorf("got %v", err)
	}
}
