package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jmsg-relay/jmsg/model"
)

// maxApplyPaths bounds the files and folders that one apply looks at.
const maxApplyPaths = 2000

var configSuffixes = []string{".yaml", ".yml", ".json"}

// fileFinder lists each file once, however many paths and links lead to it.
type fileFinder struct {
	notes printer
	found []string
	seen  []os.FileInfo
}

func findConfigFiles(paths []string, notes printer) ([]string, error) {
	f := fileFinder{notes: notes}
	for _, path := range paths {
		if path == standardInput {
			if !slices.Contains(f.found, path) {
				f.found = append(f.found, path)
			}
			continue
		}
		// With --prune, a folder that is empty by mistake would delete its rows.
		if holdsAny, err := f.visit(path, true); err != nil {
			return nil, err
		} else if !holdsAny {
			return nil, fmt.Errorf("the folder %s has no file that ends in %s", path, strings.Join(configSuffixes, ", "))
		}
	}
	return f.found, nil
}

// visit takes a file that the user has named whatever its suffix is.
func (f *fileFinder) visit(path string, named bool) (holdsAny bool, err error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return false, err
	case slices.ContainsFunc(f.seen, func(other os.FileInfo) bool { return os.SameFile(info, other) }):
		return true, nil
	case !named && !info.IsDir() && !slices.Contains(configSuffixes, strings.ToLower(filepath.Ext(path))):
		f.notes.line(fmt.Sprintf("Left out %s: its name ends in none of %s.", path, strings.Join(configSuffixes, ", ")))
		return false, nil
	case len(f.seen) == maxApplyPaths:
		return false, fmt.Errorf("there are more than the limit of %d files and folders", maxApplyPaths)
	}
	if f.seen = append(f.seen, info); info.IsDir() {
		return f.visitFolder(path)
	}
	f.found = append(f.found, path)
	return true, nil
}

func (f *fileFinder) visitFolder(path string) (holdsAny bool, err error) {
	entries, err := os.ReadDir(path)
	if err != nil {
		return false, err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		holds, err := f.visit(filepath.Join(path, entry.Name()), false)
		if err != nil {
			return false, err
		}
		holdsAny = holdsAny || holds
	}
	return holdsAny, nil
}

// configFiles are the files of one apply, in the order in which their entries are sent.
type configFiles []*configFile

func readConfigFiles(s *session, paths []string) (files configFiles, err error) {
	if paths, err = findConfigFiles(paths, s.notes); err != nil {
		return nil, err
	}
	budget := maxExpandedBytes
	for _, path := range paths {
		input, name, err := s.open(path)
		if err != nil {
			return nil, err
		}
		file := &configFile{name: name, lines: map[string]int{}, budget: budget}
		err = file.readAll(input)
		_ = input.Close() // it was only read
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		files, budget = append(files, file), file.budget
	}
	return files, nil
}

func (files configFiles) joined() model.Configuration {
	// A node refuses to prune by a request that has no list at all.
	all := model.Configuration{Messages: []model.MessageEntry{}}
	for _, file := range files {
		all.Messages = append(all.Messages, file.Messages...)
		all.Consumers = append(all.Consumers, file.Consumers...)
		all.Queues = append(all.Queues, file.Queues...)
		all.Schedules = append(all.Schedules, file.Schedules...)
	}
	return all
}

var entryPath = regexp.MustCompile(`^(messages|consumers|queues|schedules)\[(\d+)\](.*)$`)

// locate turns a path in the joined configuration into a file's name and line, and the path within that file.
func (files configFiles) locate(path string) (place, within string, found bool) {
	match := entryPath.FindStringSubmatch(path)
	if match == nil {
		return "", "", false
	}
	list, field := match[1], match[3]
	index, _ := strconv.Atoi(match[2]) // one that is too large is in no file
	for _, file := range files {
		count := map[string]int{
			"messages": len(file.Messages), "consumers": len(file.Consumers), "queues": len(file.Queues), "schedules": len(file.Schedules),
		}[list]
		if index < count {
			within = fmt.Sprintf("%s[%d]%s", list, index, field)
			return fmt.Sprintf("%s: line %d", file.name, file.lineOf(within)), within, true
		}
		index -= count
	}
	return "", "", false
}

// explain words a node's refusal of an entry with files and lines.
func (files configFiles) explain(refusal *model.Error) (string, bool) {
	place, within, found := files.locate(refusal.Field)
	detail := strings.Replace(refusal.Detail, refusal.Field, within, 1)
	if first, repeats := strings.CutPrefix(detail, within+" repeats "); repeats {
		if firstPlace, _, found := files.locate(first); found {
			detail = within + " repeats the entry in " + firstPlace
		}
	}
	return place + ": " + detail, found
}
