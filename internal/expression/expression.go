// Package expression compiles the Filter, SuccessWhen and Transform columns, within bounds on what they may cost.
//
// The language is Expr's. An expression is checked as it was written, and then rewritten (rewrite.go)
// so that whole numbers stay exact (number.go, operators.go) and what is missing counts as false.
package expression

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	maxExpressionNodes = 500
	// maxRepeatedNodes counts a node as often as it is evaluated: "a ?: b" has a twice, and nesting doubles that.
	maxRepeatedNodes = 20 * maxExpressionNodes
	// maxLoopSteps bounds the turns of all of an expression's loops together.
	maxLoopSteps = 100_000
)

// functions are the built-in ones whose result is no larger than their input. With "let" left
// out as well, nothing but a loop can make an expression costly.
var functions = strings.Fields(`all any none one count filter find len first last get keys values
	lower upper trim trimPrefix trimSuffix hasPrefix hasSuffix indexOf split
	abs ceil floor round min max sum int float string type now date duration`)

type messageInput struct {
	Name  string            `expr:"name"`
	Meta  map[string]string `expr:"meta"`
	Body  any               `expr:"body"`
	Steps *steps            `expr:"$steps"`
}

type answerInput struct {
	Status int    `expr:"status"`
	Body   any    `expr:"body"`
	Steps  *steps `expr:"$steps"`
}

// Compiler compiles the Filter, SuccessWhen and Transform columns.
type Compiler struct{}

func (Compiler) Filter(source string) (model.Filter, error) {
	compiled, err := compile(source, expr.Env(messageInput{}), expr.AsBool())
	if err != nil {
		return nil, err
	}
	return func(m *model.Message) (bool, error) { return asBool(compiled.ofMessage(m)) }, nil
}

func (Compiler) SuccessWhen(source string) (model.SuccessWhen, error) {
	compiled, err := compile(source, expr.Env(answerInput{}), expr.AsBool())
	if err != nil {
		return nil, err
	}
	return func(status int, body []byte) (bool, error) { return asBool(compiled.ofAnswer(status, body)) }, nil
}

type expression struct {
	program  *vm.Program
	usesBody bool
}

// compile takes options that say what the expression sees, and what it must give.
func compile(source string, options ...expr.Option) (*expression, error) {
	options = append([]expr.Option{expr.MaxNodes(maxExpressionNodes), expr.DisableAllBuiltins()}, options...)
	for _, name := range functions {
		options = append(options, expr.EnableBuiltin(name))
	}
	source, literals := extractWholeLiterals(source)
	if tree, err := parser.Parse(source); err == nil && growsTooLarge(tree.Node) {
		return nil, invalid(errors.New(`it nests "?:" or chained comparisons too deeply`))
	}
	// Rewriting hides the operands' types, so mistakes are looked for first.
	if _, err := expr.Compile(source, options...); err != nil {
		return nil, invalid(err)
	}
	rewrite := &rewriter{literals: literals, done: map[ast.Node]ast.Node{}}
	program, err := expr.Compile(source, slices.Concat(options, replacements, []expr.Option{expr.Patch(rewrite)})...)
	if rewrite.usesLet {
		err = errors.New(`"let" is not allowed`)
	}
	if err != nil {
		return nil, invalid(err)
	}
	return &expression{program: program, usesBody: rewrite.usesBody}, nil
}

// growsTooLarge gives up by a panic, which is the only way out of a walk.
func growsTooLarge(root ast.Node) (tooLarge bool) {
	defer func() { tooLarge = recover() != nil }()
	visits := 0
	ast.Find(root, func(ast.Node) bool {
		if visits++; visits > maxRepeatedNodes {
			panic("too large")
		}
		return false
	})
	return false
}

func invalid(err error) error { return fmt.Errorf("is not a valid expression: %w", brief(err)) }

func (e *expression) ofMessage(m *model.Message) (any, error) {
	body, err := e.body(m.Body, m.ContentEncoding)
	if err != nil {
		return nil, err
	}
	return expr.Run(e.program, messageInput{Name: m.Name, Meta: m.Meta, Body: body, Steps: new(steps)})
}

func (e *expression) ofAnswer(status int, raw []byte) (any, error) {
	body, err := e.body(raw, "")
	if err != nil {
		return nil, err
	}
	return expr.Run(e.program, answerInput{Status: status, Body: body, Steps: new(steps)})
}

// body is read only if the expression looks at it.
func (e *expression) body(raw []byte, contentEncoding string) (any, error) {
	if !e.usesBody {
		return nil, nil
	}
	return parseBody(raw, contentEncoding)
}

func asBool(result any, err error) (bool, error) {
	if err != nil {
		return false, brief(err)
	}
	holds, isBool := result.(bool)
	if !isBool {
		return false, fmt.Errorf("the result is %T, not true or false", result)
	}
	return holds, nil
}

// brief puts the library's error on one line.
func brief(err error) error {
	if located, ok := errors.AsType[*file.Error](err); ok {
		return fmt.Errorf("%s (line %d, column %d)", located.Message, located.Line, located.Column+1)
	}
	return err
}

// steps is what one evaluation has spent: the turns of its loops, and the bytes that map has made.
type steps struct{ turns, mapped int }

// Take is called by the expression.
func (s *steps) Take() (bool, error) {
	if s.turns++; s.turns > maxLoopSteps {
		return false, fmt.Errorf("its loops take more than %d steps", maxLoopSteps)
	}
	return true, nil
}
