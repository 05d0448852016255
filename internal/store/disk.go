package store

import (
	"errors"
	"fmt"

	"github.com/glebarez/go-sqlite"
)

// explainDisk words SQLite's errors for a file that cannot grow. At a quota or a limit on
// the size of files, SQLite says only "disk I/O error", as it does for a broken disk.
func explainDisk(err error) error {
	const full, ofWrite, ofSync, ofSharedMemory = 13, 778, 1034, 4874
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return err
	}
	switch failure.Code() {
	case full:
		return fmt.Errorf("the disk of data-dir is full: %w", err)
	case ofWrite, ofSync, ofSharedMemory:
		return fmt.Errorf("the disk of data-dir takes no more: it is full, over a quota or a limit on file size, or broken: %w", err)
	}
	return err
}
