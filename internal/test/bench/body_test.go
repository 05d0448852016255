package main

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEventsShrinkAboutFourTimesAndRandomBodiesHardlyAtAll(t *testing.T) {
	encoder, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	shrinks := func(body func(int) []byte) float64 {
		var block []byte
		for number := range 128 {
			one := body(number)
			require.True(t, json.Valid(one), "%s", one)
			read, _, err := readBody(one)
			require.NoError(t, err)
			require.Equal(t, number, read)
			// The clock's digits would make the result depend on the machine's speed.
			copy(one[timeAt:], fmt.Sprintf("%0*d", timeDigits, number*123_457))
			block = append(block, one...)
		}
		return float64(len(block)) / float64(len(encoder.EncodeAll(block, nil)))
	}
	assert.InDelta(t, 4, shrinks(newBody), 0.25)
	assert.Less(t, shrinks(randomBody), 1.45)
}
