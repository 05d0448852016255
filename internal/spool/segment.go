package spool

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/jmsg-relay/jmsg/model"
)

// A segment is the magic line, which holds the format's version, the salt, and records.
const (
	magicPrefix      = "jmsg spool "
	magic            = magicPrefix + "1\n"
	segmentHeadBytes = len(magic) + 4
	segmentSuffix    = ".spool"
	// draftSuffix ends the name of a segment that is not in place yet, and holds nothing of its own.
	draftSuffix = ".spool-draft"
	// segmentBytes is the size at which a segment takes no more appends.
	segmentBytes = 4 << 20
	// maxSegmentBytes is far above what appends can make of one, and bounds what is read into memory.
	maxSegmentBytes = 128 << 20
)

// segment is what is remembered of a file. The spool's lock guards it.
type segment struct {
	number  uint64
	size    int64
	waiting int
	kinds   kindSet
}

// entry is a waiting message in a segment that has been read.
type entry struct {
	model.Message
	offset int
	record []byte
	done   bool
}

// content is a segment's file in memory.
type content struct {
	salt    salt
	size    int
	entries []entry
	// damaged counts the bytes that are not part of a whole record.
	damaged int
}

func segmentHead(s salt) []byte { return binary.BigEndian.AppendUint32([]byte(magic), uint32(s)) }

func readSegment(path string) (*content, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > maxSegmentBytes {
		return nil, fmt.Errorf("%s is too large to be a spool file; move it out of the folder", path)
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	c, err := parseSegment(data)
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return c, nil
}

// parseSegment skips damage byte by byte, so that it costs only the records that it touches.
func parseSegment(data []byte) (*content, error) {
	if len(data) < segmentHeadBytes || !bytes.HasPrefix(data, []byte(magicPrefix)) {
		return nil, errors.New("does not start like a spool file; move it out of the folder")
	}
	if !bytes.HasPrefix(data, []byte(magic)) {
		return nil, errors.New("has a spool format that this version cannot read; send it with the version that wrote it")
	}
	c := &content{salt: salt(binary.BigEndian.Uint32(data[len(magic):])), size: len(data)}
	for offset := segmentHeadBytes; offset < len(data); {
		record := c.salt.cutRecord(data[offset:])
		if record == nil {
			c.damaged++
			offset++
			continue
		}
		if record[0] != stateDone {
			c.add(record, offset)
		}
		offset += len(record)
	}
	return c, nil
}

func (c *content) add(record []byte, offset int) {
	if m, ok := parsePayload(record[recordHeadBytes:]); ok {
		c.entries = append(c.entries, entry{Message: m, offset: offset, record: record})
	} else {
		c.damaged += len(record)
	}
}

// remainder returns the file as it would be with only its waiting entries.
func (c *content) remainder() []byte {
	data := segmentHead(c.salt)
	for i := range c.entries {
		if !c.entries[i].done {
			data = append(data, c.entries[i].record...)
		}
	}
	return data
}

// putFile makes a file appear whole or not at all, also after a power cut.
func (s *Spool) putFile(number uint64, data []byte) error {
	draft := s.path(number, draftSuffix)
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err = errors.Join(s.writeSynced(file, data), file.Close()); err == nil {
		err = os.Rename(draft, s.path(number, segmentSuffix))
	}
	if err != nil {
		_ = os.Remove(draft) // else the next Open does
		return err
	}
	return syncFolder(s.dir)
}

func (s *Spool) writeSynced(file *os.File, data []byte) error {
	if _, err := file.Write(data); err != nil {
		return err
	}
	return s.sync(file)
}

func (s *Spool) path(number uint64, suffix string) string {
	return filepath.Join(s.dir, fmt.Sprintf("%016d%s", number, suffix))
}

func syncFolder(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot sync a folder, and NTFS journals renames
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
