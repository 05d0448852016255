package main

import (
	"fmt"

	"github.com/jmsg-relay/jmsg/model"
)

const patternedNames, patterns = 2000, 200

func patternedName(number int) string {
	return fmt.Sprintf("team%d.event%d", number%patterns, number%patternedNames)
}

// patternedMessage takes the names in turn.
func patternedMessage(number int) *model.Message { return newMessage(patternedName(number), number) }

// patternedConfig adds names to the one queue, and a pattern with a URL of its own for every ten of them.
func (b *bench) patternedConfig() model.Configuration {
	c := b.baseConfig(1)
	for i := range patternedNames {
		c.Messages = append(c.Messages, model.MessageEntry{MessageName: patternedName(i), ExchangeName: new("bench")})
	}
	for i := range patterns {
		c.Consumers = append(c.Consumers, model.ConsumerEntry{MessageName: fmt.Sprintf("team%d.*", i), URL: fmt.Sprintf("%s?team=%d", b.sink.url(0), i)})
	}
	return c
}
