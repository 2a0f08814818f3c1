package httpin

import (
	"net/http"

	"github.com/viewtally/viewtally/agent/telemetry"
)

func (a *API) takeReadings(w http.ResponseWriter, r *http.Request) {
	list, err := a.storeReadings(w, r)
	if err != nil {
		answerError(w, err)
		return
	}
	answerAccepted(w, len(list.Readings), list.Skipped)
}

func (a *API) storeReadings(w http.ResponseWriter, r *http.Request) (*telemetry.List, error) {
	body, err := readBody(w, r, maxBody)
	if err != nil {
		return nil, err
	}
	query := r.URL.Query()
	list, err := a.Telemetry.Read(body, telemetry.Origin{Device: query.Get("device"), Metric: query.Get("metric")})
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "%v; nothing was stored", err)
	}
	if len(list.Readings) > 0 {
		err = a.Store.Store(len(list.Readings), list.Fill)
	}
	return list, err
}
