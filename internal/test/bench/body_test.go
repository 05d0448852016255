package main

import (
	"encoding/json"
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
			block = append(block, one...)
		}
		return float64(len(block)) / float64(len(encoder.EncodeAll(block, nil)))
	}
	assert.InDelta(t, 4, shrinks(newBody), 0.15)
	assert.Less(t, shrinks(randomBody), 1.45)
}
