package contract

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	maxPatternBytes = 2000
	// maxParts bounds a schema's patterns together. A part is an instruction, with a count such as {100} written out.
	maxParts = 100_000
	// So many bounds of a class's ranges are one more part, and so many characters of a range whose case is ignored.
	boundsPerPart, foldsPerPart = 10, 20
	// lastFolded is about where the letters that have two cases end.
	lastFolded = 0x20000
	// A pattern up to smallPattern instructions is charged as if each character met them all.
	smallPattern = 32
)

var (
	errTooManyParts = fmt.Errorf("with their counts and classes written out, the patterns have more than %d parts", maxParts)
	ignoresCase     = regexp.MustCompile(`\(\?[a-zA-Z-]*i`)
)

// patterns compiles those of one schema.
type patterns struct {
	bySource map[string]*pattern
	parts    int
}

// pattern is a regular expression. Go's never backtrack, but a match can be in many places of a large one at once.
type pattern struct {
	*regexp.Regexp
	source  string
	program *syntax.Prog
}

// String implements jsonschema.Regexp.
func (p *pattern) String() string { return p.source }

func (p *patterns) compile(source string) (jsonschema.Regexp, error) {
	if known := p.bySource[source]; known != nil {
		return known, nil
	}
	if len(source) > maxPatternBytes {
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d", len(source), maxPatternBytes)
	}
	if !p.take(foldedCharacters(source) / foldsPerPart) {
		return nil, errTooManyParts
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, err
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil, err
	}
	if !p.take(len(program.Inst) + classBounds(tree)/boundsPerPart) {
		return nil, errTooManyParts
	}
	// The empty group keeps Go from its one-pass form, which copies a class for each repeat: 8 MB for ^\pL{990}$.
	compiled, err := regexp.Compile("()" + source)
	if err != nil {
		return nil, err
	}
	p.bySource[source] = &pattern{compiled, source, program}
	return p.bySource[source], nil
}

func (p *patterns) take(parts int) bool {
	p.parts += parts
	return p.parts <= maxParts
}

// foldedCharacters is the most that parsing goes through one by one, as it does for each range after (?i).
func foldedCharacters(source string) (count int) {
	if !ignoresCase.MatchString(source) {
		return 0
	}
	for _, rest := range strings.Split(source, "-")[1:] {
		if end, _ := utf8.DecodeRuneInString(rest); strings.HasPrefix(rest, `\x{`) {
			count += lastFolded
		} else if rest != "" {
			count += min(int(end), lastFolded)
		}
	}
	return count
}

func classBounds(tree *syntax.Regexp) int {
	count := cap(tree.Rune) // ranges that were merged keep their memory
	for _, sub := range tree.Sub {
		count += classBounds(sub)
	}
	return count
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
