package journal

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"

	"github.com/jmsg-relay/jmsg/model"
)

// An entry is a line that names its format, and then a model.Batch as a gob. Fields may be added
// to the batch's types. The format rises with a change that older nodes would misread.
const (
	entryPrefix = "jmsg journal "
	firstLine   = entryPrefix + "1\n"
)

var errForeign = errors.New("it was not written by jmsg")

func encode(batch model.Batch) ([]byte, error) {
	entry := bytes.NewBufferString(firstLine)
	err := gob.NewEncoder(entry).Encode(batch)
	return entry.Bytes(), err
}

func decode(entry []byte) (batch model.Batch, err error) {
	encoded, known := bytes.CutPrefix(entry, []byte(firstLine))
	switch {
	case !bytes.HasPrefix(entry, []byte(entryPrefix)):
		return batch, errForeign
	case !known:
		return batch, errors.New("it is from a newer version of jmsg")
	}
	if err := gob.NewDecoder(bytes.NewReader(encoded)).Decode(&batch); err != nil {
		return batch, fmt.Errorf("it is damaged: %w", err)
	}
	for _, record := range batch.Records {
		if !isWhole(record) {
			return batch, errors.New("it is damaged: a record is not whole")
		}
		record.Duplicate = false
	}
	return batch, nil
}

func isWhole(record *model.Record) bool {
	for _, d := range record.Deliveries {
		if d.State == model.StateDelivered && len(d.Attempts) == 0 {
			return false
		}
	}
	return record.Message != nil
}
