package api

import (
	_ "embed"
	"net/http"
)

//go:embed openapi.yaml
var description []byte

func (a *API) describe(r *request) error {
	r.Data(http.StatusOK, "application/yaml", description)
	return nil
}
