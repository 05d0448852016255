package store

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// A message that every consumer took at once is packed: its content goes into a block with others of
// its batch, and its row keeps only what the indexes and searches need.
//
//	recorded_at  is the key of its block
//	name         is empty
//	envelope     is empty, which marks the row. A version without blocks fails on that, and so misreads nothing
//	delivered    has each entry's consumer, and a hash in place of its URL; and a hash of any order key
//	body         is its place in the block, in digits
//
// A packed message has no row in jmsg_deliveries. Whatever changes a message unpacks it first. So all
// messages of a block expire together, and the backlog never reads a block.

const (
	// minPacked messages are worth a transaction in place of one statement.
	minPacked = 4
	// sampleBytes of a batch's bodies tell whether they shrink.
	sampleBytes = 8 << 10
	// maxClockLead bounds how long a sender whose clock is ahead can keep a block from expiring.
	maxClockLead = time.Minute
)

// slot is where a packed message's content is.
type slot struct {
	recordedAt int64
	place      int
}

// isPacked is the SQL of content.isPacked.
const isPacked = "LENGTH(envelope) = 0"

// isPacked reports that the content is not here, but elsewhere.
func (c content) isPacked() bool { return len(c.envelope) == 0 }

func parseSlot(recordedAt int64, body []byte) (slot, error) {
	place, err := strconv.Atoi(string(body))
	if err != nil {
		return slot{}, fmt.Errorf("a row that was recorded at %d has no envelope, and no place in a block", recordedAt)
	}
	return slot{recordedAt, place}, nil
}

// urlHash stands for a URL in a packed row. Its 48 bits tell apart the few that an installation has.
func urlHash(url string) string {
	sum := sha256.Sum256([]byte(url))
	return base64.RawURLEncoding.EncodeToString(sum[:6])
}

// packedBlock is a block that is about to be written.
type packedBlock struct {
	recordedAt int64
	contents   block
}

// pack moves the contents of the rows that allow it into blocks.
func pack(rows []messageRow, now time.Time) []packedBlock {
	var packable []*messageRow
	for i := range rows {
		if row := &rows[i]; row.isPackable(now) {
			packable = append(packable, row)
		}
	}
	if len(packable) < minPacked || !bodiesShrink(packable) {
		return nil
	}
	// A block expires by its time alone, so that is not before any sending time. Chance keeps two tries apart.
	recordedAt := max(now.UnixMicro(), packable[len(packable)-1].sentAt+rand.Int64N(1000))
	var blocks []packedBlock
	hashes, room := map[string]string{}, 0
	for _, row := range packable {
		if room < row.bytes() {
			blocks, room = append(blocks, packedBlock{recordedAt: recordedAt + int64(len(blocks))}), maxBlockBytes
		}
		b := &blocks[len(blocks)-1]
		room -= row.bytes()
		place := strconv.AppendInt(nil, int64(len(b.contents)), 10)
		b.contents = append(b.contents, row.content)
		row.recordedAt, row.content = b.recordedAt, content{[]byte{}, []byte{}, searchTerms(row.record, hashes), place}
	}
	return blocks
}

// bodiesShrink tries a sample. Bodies that are random, encrypted or compressed cost more time in a block than in their rows.
func bodiesShrink(rows []*messageRow) bool {
	sample := make([]byte, 0, sampleBytes)
	for _, row := range rows {
		sample = append(sample, row.body[:min(len(row.body), sampleBytes-len(sample))]...)
	}
	return len(sample) < sampleBytes || len(compressor().EncodeAll(sample, nil)) < sampleBytes*2/3
}

func (r *messageRow) isPackable(now time.Time) bool {
	// A stand-in is deleted again, and would leave its body in the block.
	return !mayBeRepeat(r.record) && !r.record.OwnRetention && len(r.body) == len(r.record.Message.Body) && r.bytes() <= maxBlockBytes && r.sentAt < now.Add(maxClockLead).UnixMicro() &&
		!slices.ContainsFunc(r.record.Deliveries, func(d model.Delivery) bool { return d.State != model.StateDelivered })
}

// searchTerms is a packed row's column "delivered". The hashes are those of the URLs so far.
func searchTerms(record *model.Record, hashes map[string]string) []byte {
	terms := make([]byte, 0, 32*len(record.Deliveries))
	for i := range record.Deliveries {
		d := &record.Deliveries[i]
		if hashes[d.URL] == "" {
			hashes[d.URL] = urlHash(d.URL)
		}
		terms = fmt.Appendf(terms, `{"c":%d,"h":"%s"}`, d.ConsumerID, hashes[d.URL])
	}
	return append(terms, orderTerm(record.Message.OrderKey)...)
}

// byBlock groups the packed ones among the entries. The times are in order, which keeps those who lock blocks from deadlocks.
func byBlock(entries []*entry) (times []int64, groups map[int64][]*entry) {
	groups = map[int64][]*entry{}
	for _, e := range entries {
		if e.packed != nil {
			groups[e.packed.recordedAt] = append(groups[e.packed.recordedAt], e)
		}
	}
	return slices.Sorted(maps.Keys(groups)), groups
}

// fillPacked reads the details of the entries that are packed, and leaves out those whose block has been pruned.
func fillPacked(tx *gorm.DB, entries []*entry, suffix string) ([]*entry, error) {
	times, groups := byBlock(entries)
	pruned := map[*entry]bool{}
	for _, recordedAt := range times {
		b, err := readBlock(tx, recordedAt, details, suffix)
		if err != nil {
			return nil, err
		}
		for _, e := range groups[recordedAt] {
			if c, found := b.at(e.packed.place); !found {
				pruned[e] = true
			} else if err := e.fill(c); err != nil {
				return nil, err
			}
		}
	}
	return slices.DeleteFunc(entries, func(e *entry) bool { return pruned[e] }), nil
}

// unpack moves the contents of those entries that are packed back into their rows, and leaves no
// trace of them in their blocks. The entries must have been loaded with a lock.
func (s *core) unpack(tx *gorm.DB, entries []*entry) error {
	times, groups := byBlock(entries)
	for _, recordedAt := range times {
		b, err := readBlock(tx, recordedAt, bodies, s.dialect.forUpdate)
		if err != nil {
			return err
		}
		for _, e := range groups[recordedAt] {
			c, found := b.at(e.packed.place)
			if !found {
				return notInHistory(e.id)
			}
			_, err := exec(tx, "UPDATE jmsg_messages SET name = ?, envelope = ?, delivered = ?, body = ? WHERE sent_at = ? AND id = ?",
				string(c.name), c.envelope, c.delivered, c.body, e.sentAt, e.id[:])
			if err != nil {
				return err
			}
			b[e.packed.place], e.packed = content{}, nil
		}
		if err := s.replaceBlock(tx, recordedAt, b); err != nil {
			return err
		}
	}
	return nil
}
