package api

import "net/http"

func (a *API) metrics(r *request) error {
	a.Metrics.ServeHTTP(r.Writer, r.Request)
	return nil
}

func (a *API) rates(r *request) error {
	rates, err := a.Store.Rates.LastHour(r.ctx())
	if err != nil {
		return err
	}
	return reply(r, http.StatusOK, rates)
}
