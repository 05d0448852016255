// Package secrets reads the files that ${secret:NAME} stands for, and notices when they change.
package secrets

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/jmsg-relay/jmsg/model"
)

// Folder is secrets-dir. It remembers the files that the configuration in force refers to.
type Folder struct {
	path string

	mu    sync.Mutex
	inUse map[file]content
}

// file is a name in a team's subfolder or, without a team, in the folder itself.
type file struct{ team, name string }

// content has a value, or else says why not.
type content struct{ value, fault string }

// Open checks that path is a folder. With an empty path, no secret can be read.
func Open(path string) (*Folder, error) {
	if path != "" {
		root, err := os.OpenRoot(path)
		if err != nil {
			return nil, fmt.Errorf("opening secrets-dir: %w", err)
		}
		_ = root.Close() // nothing was written
	}
	return &Folder{path: path}, nil
}

// Use lends a reader to the making of a configuration. From then on, Refresh watches the files that it has read.
func (f *Folder) Use(interpret func(model.SecretReader)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	last := f.inUse
	f.inUse = map[file]content{}
	interpret(func(team, name string) (string, error) {
		which := file{team, name}
		c, known := f.inUse[which]
		if !known {
			if c, known = last[which]; !known {
				c = f.read(which)
			}
			f.inUse[which] = c
		}
		return c.result()
	})
}

// Read is a model.SecretReader that asks the disk, and remembers nothing.
func (f *Folder) Read(team, name string) (string, error) { return f.read(file{team, name}).result() }

func (c content) result() (string, error) {
	if c.fault != "" {
		return "", errors.New(c.fault)
	}
	return c.value, nil
}

// Refresh reads the files in use again, and reports whether any has changed. A disk that hangs does not hold up Use.
func (f *Folder) Refresh() (changed bool) {
	f.mu.Lock()
	files := maps.Clone(f.inUse)
	f.mu.Unlock()
	for which := range files {
		files[which] = f.read(which)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for which, now := range files {
		if before, used := f.inUse[which]; used && before != now {
			f.inUse[which], changed = now, true
		}
	}
	return changed
}

func (f *Folder) read(which file) content {
	if f.path == "" {
		return content{fault: "cannot be read: the node has no secrets-dir"}
	}
	where := "secrets-dir"
	if which.team != "" {
		if strings.HasPrefix(which.team, ".") || strings.ContainsAny(which.team, `/\`) || !filepath.IsLocal(which.team) {
			return content{fault: "cannot be read: the team's name is not fit for a folder"}
		}
		where += "/" + which.team
	}
	raw, err := readWithin(filepath.Join(f.path, which.team), which.name)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err // teams need not learn the node's paths
	}
	switch value := model.Trim(string(raw)); {
	case errors.Is(err, fs.ErrNotExist):
		return content{fault: "is not in " + where}
	case err != nil:
		return content{fault: fmt.Sprintf("in %s cannot be read: %v", where, err)}
	case len(raw) > model.MaxCellBytes:
		return content{fault: fmt.Sprintf("in %s has more than the limit of %d bytes", where, model.MaxCellBytes)}
	case value == "":
		return content{fault: "in " + where + " is empty"}
	case !utf8.ValidString(value):
		return content{fault: "in " + where + " is not UTF-8"}
	default:
		return content{value: value}
	}
}

// readWithin follows links, as Kubernetes makes them, only while they stay in the folder. It opens the
// folder each time, since that may be a link too, which a rotation points elsewhere.
func readWithin(folder, name string) ([]byte, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	// Opening a named pipe would wait for a writer.
	if info, err := root.Stat(name); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a plain file")
	}
	opened, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	return io.ReadAll(io.LimitReader(opened, model.MaxCellBytes+1))
}
