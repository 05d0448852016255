package store

import (
	"slices"
	"strings"
)

// clause is a piece of SQL with its arguments. As a condition, the empty one is true.
type clause struct {
	text string
	args []any
}

func sqlOf(text string, args ...any) clause { return clause{text, args} }

// in is the condition that a column holds one of the values.
func in[T any](column string, values []T) clause {
	if len(values) == 0 {
		return sqlOf("1 = 0")
	}
	args := make([]any, len(values))
	for i, value := range values {
		args[i] = value
	}
	return clause{column + " IN " + marks(len(values)), args}
}

// between puts text before and after c. The arguments are those of the text after it.
func (c clause) between(before, after string, args ...any) clause {
	return clause{before + c.text + after, slices.Concat(c.args, args)}
}

// concat puts the pieces one after another.
func concat(pieces ...clause) (whole clause) {
	for _, piece := range pieces {
		whole = whole.between("", piece.text, piece.args...)
	}
	return whole
}

func allOf(conditions ...clause) clause { return joinClauses(" AND ", conditions) }

func anyOf(conditions ...clause) clause { return joinClauses(" OR ", conditions) }

// joinClauses leaves out the empty ones.
func joinClauses(operator string, conditions []clause) clause {
	var texts []string
	var args []any
	for _, c := range conditions {
		if c.text != "" {
			texts, args = append(texts, "("+c.text+")"), append(args, c.args...)
		}
	}
	return clause{strings.Join(texts, operator), args}
}
