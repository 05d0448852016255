package testrig

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"
)

// Management is the URL of a broker's HTTP API, with user and password.
type Management string

// oneShot keeps no idle connection, which a test's leak check would find.
var oneShot = &http.Client{Timeout: time.Minute, Transport: &http.Transport{DisableKeepAlives: true}}

// Call sends request as JSON and decodes the answer into answer. Either may be nil.
func (m Management) Call(method, path string, request, answer any) error {
	var body []byte
	if request != nil {
		var err error
		if body, err = json.Marshal(request); err != nil {
			return err
		}
	}
	req, err := http.NewRequest(method, string(m)+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := oneShot.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusMultipleChoices {
		detail, _ := io.ReadAll(resp.Body)
		return fmt.Errorf("%s %s: %s: %s", method, path, resp.Status, detail)
	}
	if answer == nil {
		return nil
	}
	return json.NewDecoder(resp.Body).Decode(answer)
}

// AddVHost creates a virtual host, in which its creator may do everything.
func (m Management) AddVHost(name string) error {
	return m.Call(http.MethodPut, "/api/vhosts/"+name, nil, nil)
}

// DeleteVHost removes a virtual host with all that is in it.
func (m Management) DeleteVHost(name string) error {
	return m.Call(http.MethodDelete, "/api/vhosts/"+name, nil, nil)
}
