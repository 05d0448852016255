package store

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
	"gorm.io/gorm"
)

const (
	// maxBlockBytes bounds what is read and decompressed for the sake of one message.
	maxBlockBytes = 512 << 10
	// partBytes lets eight parts fill a page of InnoDB, and two one of SQLite.
	// A block in one value would get pages of its own, and leave half of the last one empty.
	partBytes = 1860
)

// block has the contents of packed messages. One that has left it leaves an empty place.
type block []content

// section is some fields of all of a block's contents. It is stored as one zstd frame, in which each field follows its length.
type section int

const (
	// details are all that a list needs.
	details section = iota
	bodies
)

func (sec section) fields(c *content) []*[]byte {
	if sec == bodies {
		return []*[]byte{&c.body}
	}
	return []*[]byte{&c.name, &c.envelope, &c.delivered}
}

// The options are constant and valid, so neither constructor fails.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(maxBlockBytes), zstd.WithLowerEncoderMem(true))
		return encoder
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(2), zstd.WithDecoderMaxMemory(8*maxBlockBytes))
		return decoder
	})
	plainBuffers = sync.Pool{New: func() any { return new([]byte) }}
)

func (b block) encode(sec section) []byte {
	buffer := plainBuffers.Get().(*[]byte)
	defer plainBuffers.Put(buffer)
	plain := (*buffer)[:0]
	for i := range b {
		for _, field := range sec.fields(&b[i]) {
			plain = append(binary.AppendUvarint(plain, uint64(len(*field))), *field...)
		}
	}
	*buffer = plain
	return compressor().EncodeAll(plain, make([]byte, 0, len(plain)/3))
}

// decode fills in a section's fields, and adds places as it needs them.
func (b *block) decode(sec section, frame []byte) error {
	plain, err := decompressor().DecodeAll(frame, nil)
	for place := 0; err == nil && len(plain) > 0; place++ {
		if place == len(*b) {
			*b = append(*b, content{})
		}
		for _, field := range sec.fields(&(*b)[place]) {
			length, read := binary.Uvarint(plain)
			if read <= 0 || length > uint64(len(plain[read:])) {
				return errors.New("a field is cut short")
			}
			*field, plain = plain[read:][:length], plain[read:][length:]
		}
	}
	return err
}

// insertBlock stores a block under the time at which its messages were recorded. If another has that time, it is a duplicate key.
func (s *core) insertBlock(tx *gorm.DB, recordedAt int64, b block) error {
	var args []any
	for _, sec := range []section{details, bodies} {
		for part, data := range slices.Collect(slices.Chunk(b.encode(sec), partBytes)) {
			args = append(args, recordedAt, int(sec), part, data)
		}
	}
	return s.insertBulk(tx, bulk{table: "jmsg_blocks", columns: "recorded_at,section,part,data", rounds: []int{64, 32, 16}}, args)
}

// readBlock reads the sections up to last. A block that has been pruned is empty. The suffix may lock it.
func readBlock(tx *gorm.DB, recordedAt int64, last section, suffix string) (b block, err error) {
	frames := map[section][]byte{}
	query := "SELECT section, data FROM jmsg_blocks WHERE recorded_at = ? AND section <= ? ORDER BY section, part" + suffix
	err = each(tx, query, []any{recordedAt, int(last)}, func(rows *sql.Rows) error {
		var sec section
		var data sql.RawBytes
		err := rows.Scan(&sec, &data)
		frames[sec] = append(frames[sec], data...)
		return err
	})
	if err != nil || len(frames) == 0 {
		return nil, err
	}
	for sec := details; sec <= last; sec++ {
		if frames[sec] == nil {
			err = errors.New("a section is missing")
		} else {
			err = b.decode(sec, frames[sec])
		}
		if err != nil {
			return nil, fmt.Errorf("the block %d of jmsg_blocks is damaged: %w", recordedAt, err)
		}
	}
	return b, nil
}

// at returns a copy of the content in a place, which keeps none of the block in memory.
func (b block) at(place int) (c content, found bool) {
	if place < 0 || place >= len(b) || b[place].isPacked() {
		return c, false
	}
	c = b[place]
	return content{bytes.Clone(c.name), bytes.Clone(c.envelope), bytes.Clone(c.delivered), append([]byte{}, c.body...)}, true
}

// replaceBlock needs the block to be locked. One without contents is only deleted.
func (s *core) replaceBlock(tx *gorm.DB, recordedAt int64, b block) error {
	if _, err := exec(tx, "DELETE FROM jmsg_blocks WHERE recorded_at = ?", recordedAt); err != nil {
		return err
	}
	if !slices.ContainsFunc(b, func(c content) bool { return !c.isPacked() }) {
		return nil
	}
	return s.insertBlock(tx, recordedAt, b)
}

// deleteBlocks deletes those that were recorded before a time, a few megabytes at once.
func (s *core) deleteBlocks(ctx context.Context, before int64) (err error) {
	const step = 2000
	for more := true; more && err == nil; {
		err = s.transact(ctx, func(tx *gorm.DB) error {
			edge, err := selectColumn[int64](tx, "SELECT recorded_at FROM jmsg_blocks WHERE recorded_at < ? ORDER BY recorded_at LIMIT 1 OFFSET ?", before, step)
			if err != nil {
				return err
			}
			more = len(edge) > 0
			_, err = exec(tx, "DELETE FROM jmsg_blocks WHERE recorded_at <= ?", append(edge, before-1)[0])
			return err
		})
	}
	return err
}
