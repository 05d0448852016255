package contract

import (
	"fmt"
	"regexp"
	"regexp/syntax"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	maxPatternBytes = 2000
	// maxInstructions bounds a schema's patterns together, with a count such as {100} written out.
	maxInstructions = 100_000
	// A pattern up to smallPattern instructions is charged as if each character met them all.
	smallPattern = 32
)

// patterns compiles those of one schema.
type patterns struct {
	bySource     map[string]*pattern
	instructions int
}

// pattern is a regular expression. Go's never backtrack, but a match can be in many places of a large one at once.
type pattern struct {
	*regexp.Regexp
	program *syntax.Prog
}

func (p *patterns) compile(source string) (jsonschema.Regexp, error) {
	if known := p.bySource[source]; known != nil {
		return known, nil
	}
	if len(source) > maxPatternBytes {
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d", len(source), maxPatternBytes)
	}
	tooLarge := fmt.Errorf("with their counts written out, the patterns have more than %d parts", maxInstructions)
	if p.instructions > maxInstructions {
		return nil, tooLarge
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, err
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil, err
	}
	if p.instructions += len(program.Inst); p.instructions > maxInstructions {
		return nil, tooLarge
	}
	compiled, err := regexp.Compile(source)
	if err != nil {
		return nil, err
	}
	p.bySource[source] = &pattern{compiled, program}
	return p.bySource[source], nil
}

// coversMatch charges a step for each instruction that each character of the text can meet.
func (b *budget) coversMatch(p *pattern, text string) bool {
	instructions := p.program.Inst
	if len(instructions) <= smallPattern {
		return b.spend(len(instructions) * (1 + len(text)))
	}
	start, anchored := uint32(p.program.Start), p.program.StartCond()&syntax.EmptyBeginText != 0
	metAt, pending, next := make([]int32, len(instructions)), []uint32{start}, []uint32(nil)
	b.spend(len(instructions) / 16)
	for at, char := range text {
		for len(pending) > 0 && b.spend(2) {
			pc := pending[len(pending)-1]
			if pending = pending[:len(pending)-1]; metAt[pc] == int32(at+1) {
				continue
			}
			metAt[pc] = int32(at + 1)
			switch inst := &instructions[pc]; inst.Op {
			case syntax.InstMatch, syntax.InstFail:
			case syntax.InstAlt, syntax.InstAltMatch:
				pending = append(pending, inst.Out, inst.Arg)
			case syntax.InstCapture, syntax.InstEmptyWidth, syntax.InstNop:
				pending = append(pending, inst.Out)
			default:
				if inst.MatchRune(char) {
					next = append(next, inst.Out)
				}
			}
		}
		if !anchored {
			next = append(next, start)
		}
		if len(next) == 0 || b.left < 0 {
			break
		}
		pending, next = next, pending[:0]
	}
	return b.left >= 0
}
