package spool

import (
	"encoding/binary"
	"hash/crc32"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// A record is a state byte, the payload's length, the payload's checksum, a checksum of those
// two, and the payload. The state is outside the checksums, because it changes in place.
const (
	recordHeadBytes = 13
	stateWaiting    = 'w'
	stateDone       = 'd'
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// salt starts the checksum of each record's head. It is random, so that a record inside a
// message's body is never taken for a real one while damage is skipped.
type salt uint32

func (s salt) appendRecord(data []byte, m *model.Message) []byte {
	start := len(data)
	data = appendPayload(append(data, make([]byte, recordHeadBytes)...), m)
	head, payload := data[start:], data[start+recordHeadBytes:]
	head[0] = stateWaiting
	binary.BigEndian.PutUint32(head[1:], uint32(len(payload)))
	binary.BigEndian.PutUint32(head[5:], crc32.Checksum(payload, castagnoli))
	binary.BigEndian.PutUint32(head[9:], crc32.Update(uint32(s), castagnoli, head[1:9]))
	return data
}

// cutRecord returns the whole record at the start of data, or nil.
func (s salt) cutRecord(data []byte) []byte {
	if len(data) < recordHeadBytes {
		return nil
	}
	length := uint64(binary.BigEndian.Uint32(data[1:]))
	if length == 0 || length > uint64(len(data)-recordHeadBytes) ||
		binary.BigEndian.Uint32(data[9:]) != crc32.Update(uint32(s), castagnoli, data[1:9]) {
		return nil
	}
	record := data[:recordHeadBytes+length]
	if binary.BigEndian.Uint32(data[5:]) != crc32.Checksum(record[recordHeadBytes:], castagnoli) {
		return nil
	}
	return record
}

func textFields(m *model.Message) [7]*string {
	return [...]*string{&m.Name, &m.ContentType, &m.ContentEncoding, &m.IdempotencyKey, &m.OrderKey, &m.TraceParent, &m.TraceState}
}

func appendPayload(data []byte, m *model.Message) []byte {
	data = append(data, m.ID[:]...)
	data = appendTime(appendTime(data, m.SentAt), m.DeliverAt)
	for _, field := range textFields(m) {
		data = appendText(data, *field)
	}
	data = binary.AppendUvarint(data, uint64(len(m.Meta)))
	for name, value := range m.Meta {
		data = appendText(appendText(data, name), value)
	}
	return append(data, m.Body...)
}

func appendText(data []byte, text string) []byte {
	return append(binary.AppendUvarint(data, uint64(len(text))), text...)
}

func appendTime(data []byte, at time.Time) []byte {
	if at.Unix() <= 0 {
		return append(data, 0)
	}
	return binary.AppendUvarint(data, uint64(at.UnixMicro()))
}

// parsePayload returns a message whose body is part of data.
func parsePayload(data []byte) (m model.Message, ok bool) {
	p := parser{data: data}
	copy(m.ID[:], p.bytes(uint64(len(m.ID))))
	m.SentAt, m.DeliverAt = p.time(), p.time()
	for _, field := range textFields(&m) {
		*field = p.text()
	}
	for left := p.number(); left > 0 && !p.failed; left-- {
		if m.Meta == nil {
			m.Meta = map[string]string{}
		}
		name := p.text()
		m.Meta[name] = p.text()
	}
	m.Body = p.data
	return m, !p.failed
}

type parser struct {
	data   []byte
	failed bool
}

func (p *parser) bytes(length uint64) (part []byte) {
	if length > uint64(len(p.data)) {
		p.failed = true
		return nil
	}
	part, p.data = p.data[:length], p.data[length:]
	return part
}

func (p *parser) number() uint64 {
	value, length := binary.Uvarint(p.data)
	if length <= 0 {
		p.failed = true
		return 0
	}
	p.data = p.data[length:]
	return value
}

func (p *parser) text() string { return string(p.bytes(p.number())) }

func (p *parser) time() time.Time {
	if micros := int64(p.number()); micros >= 1e6 {
		return time.UnixMicro(micros).UTC()
	}
	return time.Time{}
}
