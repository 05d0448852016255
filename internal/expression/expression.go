// Package expression compiles the Filter and SuccessWhen columns, within bounds on what they may cost.
package expression

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	maxExpressionNodes = 500
	// maxLoopSteps bounds the turns of all of an expression's loops together.
	maxLoopSteps = 100_000
)

// functions are the built-in ones whose result is no larger than their input. With "let" left
// out as well, nothing but a loop can make an expression costly.
var functions = strings.Fields(`all any none one count filter find len first last get keys values
	lower upper trim trimPrefix trimSuffix hasPrefix hasSuffix indexOf split
	abs ceil floor round min max sum int float string type now date duration`)

type filterInput struct {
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

// Compiler compiles the Filter and SuccessWhen columns.
type Compiler struct{}

func (Compiler) Filter(source string) (model.Filter, error) {
	compiled, err := compile(source, filterInput{})
	if err != nil {
		return nil, err
	}
	return func(m *model.Message) (bool, error) {
		body, err := compiled.parse(m.Body)
		if err != nil {
			return false, err
		}
		return compiled.run(filterInput{Name: m.Name, Meta: m.Meta, Body: body, Steps: new(steps)})
	}, nil
}

func (Compiler) SuccessWhen(source string) (model.SuccessWhen, error) {
	compiled, err := compile(source, answerInput{})
	if err != nil {
		return nil, err
	}
	return func(status int, raw []byte) (bool, error) {
		body, err := compiled.parse(raw)
		if err != nil {
			return false, err
		}
		return compiled.run(answerInput{Status: status, Body: body, Steps: new(steps)})
	}, nil
}

type expression struct {
	program         *vm.Program
	usesBody, isLet bool
}

func compile(source string, input any) (*expression, error) {
	e := &expression{}
	options := []expr.Option{expr.Env(input), expr.AsBool(), expr.MaxNodes(maxExpressionNodes), expr.Patch(e), expr.DisableAllBuiltins()}
	for _, name := range functions {
		options = append(options, expr.EnableBuiltin(name))
	}
	var err error
	if e.program, err = expr.Compile(source, options...); err != nil {
		return nil, fmt.Errorf("is not a valid expression: %w", brief(err))
	}
	if e.isLet {
		return nil, errors.New(`is not a valid expression: "let" is not allowed`)
	}
	return e, nil
}

// Visit learns what the expression uses, and makes each turn of a loop take a step.
func (e *expression) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		e.usesBody = e.usesBody || n.Value == "body" || n.Value == "$env"
	case *ast.VariableDeclaratorNode:
		e.isLet = true
	case *ast.PredicateNode:
		take := &ast.MemberNode{Node: &ast.IdentifierNode{Value: "$steps"}, Property: &ast.StringNode{Value: "Take"}, Method: true}
		n.Node = &ast.SequenceNode{Nodes: []ast.Node{&ast.CallNode{Callee: take}, n.Node}}
	}
}

// parse reads the body as JSON, if the expression looks at it.
func (e *expression) parse(raw []byte) (body any, err error) {
	if e.usesBody {
		if err := json.Unmarshal(raw, &body); err != nil {
			return nil, fmt.Errorf("the body is not JSON: %w", err)
		}
	}
	return body, nil
}

func (e *expression) run(input any) (bool, error) {
	result, err := expr.Run(e.program, input)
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

type steps int

// Take is called by the expression.
func (s *steps) Take() (bool, error) {
	if *s++; *s > maxLoopSteps {
		return false, fmt.Errorf("its loops take more than %d steps", maxLoopSteps)
	}
	return true, nil
}
