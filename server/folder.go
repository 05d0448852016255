package server

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/jmsg-relay/jmsg/model"
)

const folderIDFile = "folder-id"

// folderID tells a data folder from a new one at the same path, which lacks the old one's spool. It is empty if it cannot be kept.
func folderID(dir string) string {
	path := filepath.Join(dir, folderIDFile)
	saved, _ := os.ReadFile(path) // one that is missing or damaged is made anew
	if id, err := model.ParseID(strings.TrimSpace(string(saved))); err == nil {
		return id.String()
	}
	id := model.NewID().String()
	if os.WriteFile(path, []byte(id+"\n"), 0o600) != nil {
		return ""
	}
	return id
}
