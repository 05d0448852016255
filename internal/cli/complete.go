package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/jmsg-relay/jmsg/model"
)

// completionTimeout is how long a press of the tab key may wait for the node.
const completionTimeout = 2 * time.Second

// fromNode completes from a route's answer. If the node does not give one, there is nothing to offer.
func fromNode[T any](path string, choices func(T) []cobra.Completion) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		s, err := newSession(command, args)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		defer s.node.client.CloseIdleConnections()
		ctx, cancel := context.WithTimeout(context.Background(), completionTimeout)
		defer cancel()
		s.ctx = ctx
		result, _ := get[T](s, path)
		var offered []cobra.Completion
		for _, choice := range choices(result) {
			if strings.HasPrefix(choice, typed) {
				offered = append(offered, choice)
			}
		}
		return offered, cobra.ShellCompDirectiveNoFileComp
	}
}

// choice offers a word, unless a shell's completion script could take part of it for code.
func choice(choices []cobra.Completion, word, description string) []cobra.Completion {
	const shellSyntax = "`$\\\"';&|<>()"
	if word != asText(word) || strings.ContainsAny(word, shellSyntax) {
		return choices
	}
	if description == "" || strings.ContainsAny(description, shellSyntax) {
		return append(choices, word)
	}
	return append(choices, cobra.CompletionWithDesc(word, asText(description)))
}

var completeNames = fromNode("/v1/config", func(config model.Configuration) (choices []cobra.Completion) {
	for _, message := range config.Messages {
		choices = choice(choices, message.MessageName, "")
	}
	return choices
})

var completeConsumers = fromNode("/v1/config", func(config model.Configuration) (choices []cobra.Completion) {
	for _, consumer := range config.Consumers {
		choices = choice(choices, number(consumer.ID), consumer.MessageName+" "+consumer.URL)
	}
	return choices
})

var completeTokens = fromNode("/v1/tokens", func(page model.Page[model.Token]) (choices []cobra.Completion) {
	for _, token := range page.Items {
		choices = choice(choices, number(token.ID), token.Name)
	}
	return choices
})

func oneOf(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

// firstArg completes only a command's first argument.
func firstArg(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(command, args, typed)
	}
}

// textFlag adds a flag with its completion.
func textFlag(command *cobra.Command, into *string, name, usage string, complete cobra.CompletionFunc) {
	command.Flags().Var((*givenText)(into), name, usage)
	_ = command.RegisterFlagCompletionFunc(name, complete) // fails only for a flag that is missing or has one
}
