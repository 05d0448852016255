package expression

import (
	"reflect"
	"slices"

	"github.com/expr-lang/expr/ast"
)

// rewriter visits each node of a checked expression, children first, and learns what it uses.
type rewriter struct {
	// literals are those of extractWholeLiterals.
	literals map[int]wholeNumber
	// done has what each node became, because "a ?: b" and "a < b < c" hold a node twice.
	done              map[ast.Node]ast.Node
	usesBody, usesLet bool
}

func (r *rewriter) Visit(node *ast.Node) {
	original := *node
	if r.done[original] == nil {
		r.rewrite(node)
		r.done[original], r.done[*node] = *node, *node
	}
	*node = r.done[original]
}

func (r *rewriter) rewrite(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		r.usesBody = r.usesBody || n.Value == "body" || n.Value == "$env"
	case *ast.VariableDeclaratorNode:
		r.usesLet = true
	case *ast.IntegerNode, *ast.FloatNode:
		if whole, ok := r.literals[n.Location().From]; ok {
			ast.Patch(node, &ast.ConstantNode{Value: whole})
		}
	case *ast.PredicateNode:
		n.Node = &ast.SequenceNode{Nodes: []ast.Node{spend("Take"), n.Node}}
	case *ast.ConditionalNode:
		n.Cond = falseIfNil(n.Cond)
	case *ast.SliceNode:
		n.From, n.To = index(n.From), index(n.To)
	case *ast.UnaryNode:
		ast.Patch(node, rewriteUnary(n))
	case *ast.BinaryNode:
		ast.Patch(node, rewriteBinary(n))
	case *ast.BuiltinNode:
		ast.Patch(node, rewriteFunction(n))
	}
}

func rewriteUnary(n *ast.UnaryNode) ast.Node {
	switch n.Operator {
	case "-":
		return call("negate", n.Node)
	case "!", "not":
		n.Node = falseIfNil(n.Node)
	}
	return n
}

func rewriteBinary(n *ast.BinaryNode) ast.Node {
	switch n.Operator {
	case "&&", "and", "||", "or":
		n.Left = falseIfNil(n.Left) // the right side is the result, and is judged where that is used
	case "??":
		n.Left = nilIfNoHeader(n.Left)
	case "..":
		n.Left, n.Right = index(n.Left), index(n.Right)
	case "in":
		return rewriteIn(n)
	case "==", "!=":
		if is[*ast.NilNode](n.Left) || is[*ast.NilNode](n.Right) {
			n.Left, n.Right = nilIfNoHeader(n.Left), nilIfNoHeader(n.Right)
		}
	}
	// Expr stops counting as soon as such a comparison is decided.
	comparesCount := isFunction(n.Left, "count") && is[*ast.IntegerNode](n.Right)
	if arithmetic[n.Operator] != nil || comparisons[n.Operator] != nil && !comparesCount {
		return call(n.Operator, n.Left, n.Right)
	}
	return n
}

func rewriteIn(n *ast.BinaryNode) ast.Node {
	switch right := n.Right.(type) {
	case *ast.BinaryNode:
		if right.Operator == ".." {
			return call("inRange", n.Left, withoutIndex(right.Left), withoutIndex(right.Right))
		}
	case *ast.ArrayNode:
		if slices.ContainsFunc(right.Nodes, is[*ast.NilNode]) {
			n.Left = nilIfNoHeader(n.Left)
		}
		if !slices.ContainsFunc(right.Nodes, func(item ast.Node) bool { return !is[*ast.StringNode](item) }) {
			return n // Expr makes a set of these
		}
	}
	return call("in", n.Left, n.Right)
}

func rewriteFunction(n *ast.BuiltinNode) ast.Node {
	switch n.Name {
	case "abs", "ceil", "floor", "round", "float", "int", "string", "type", "min", "max":
		return call(n.Name, n.Arguments...)
	case "sum":
		return rewriteSum(n)
	case "map":
		predicate := predicateOf(n)
		predicate.Node = spend("Keep", predicate.Node)
	case "get":
		n.Arguments[1] = index(n.Arguments[1])
	case "all", "any", "none", "one", "count", "filter", "find":
		predicate := predicateOf(n)
		predicate.Node = falseIfNil(predicate.Node)
		n.Arguments = []ast.Node{n.Arguments[0], predicate}
	}
	return n
}

func rewriteSum(n *ast.BuiltinNode) ast.Node {
	// A list that is written out does not start from 0, and so may hold durations.
	if list, ok := n.Arguments[0].(*ast.ArrayNode); ok && len(n.Arguments) == 1 && len(list.Nodes) > 1 {
		total := list.Nodes[0]
		for _, item := range list.Nodes[1:] {
			total = call("+", total, item)
			total.SetLocation(n.Location())
		}
		return total
	}
	add := call("+", predicateOf(n).Node, &ast.PointerNode{Name: "acc"})
	add.SetLocation(n.Location())
	return &ast.BuiltinNode{Name: "reduce", Arguments: []ast.Node{n.Arguments[0], &ast.PredicateNode{Node: add}, &ast.ConstantNode{Value: 0}}}
}

// predicateOf returns what a loop makes of each item, which is the item itself unless it says.
func predicateOf(loop *ast.BuiltinNode) *ast.PredicateNode {
	if predicate, ok := loop.Arguments[len(loop.Arguments)-1].(*ast.PredicateNode); ok {
		return predicate
	}
	return &ast.PredicateNode{Node: &ast.PointerNode{}}
}

// falseIfNil is for a node that is used as a condition.
func falseIfNil(condition ast.Node) ast.Node {
	if isLoopCondition(condition) {
		return condition
	}
	return &ast.BinaryNode{Operator: "??", Left: condition, Right: &ast.BoolNode{Value: false}}
}

// isLoopCondition is true of what is never nil, and what Expr may merge into one loop if it is left as it is.
func isLoopCondition(node ast.Node) bool {
	if n, ok := node.(*ast.BinaryNode); ok && n.Operator != "??" {
		return isLoopCondition(n.Right)
	}
	return isFunction(node, "all", "any", "none")
}

// nilIfNoHeader is for a node that is tested for nil. Anywhere else a missing header is "", so that it can be used as text.
func nilIfNoHeader(node ast.Node) ast.Node {
	switch n := node.(type) {
	case *ast.MemberNode:
		if n.Node.Type() == reflect.TypeFor[map[string]string]() {
			return &ast.BuiltinNode{Name: "get", Arguments: []ast.Node{n.Node, n.Property}}
		}
	case *ast.ChainNode:
		n.Node = nilIfNoHeader(n.Node)
	case *ast.ConditionalNode:
		n.Exp1, n.Exp2 = nilIfNoHeader(n.Exp1), nilIfNoHeader(n.Exp2)
	case *ast.BinaryNode:
		if n.Operator == "??" {
			n.Right = nilIfNoHeader(n.Right)
		}
	}
	return node
}

// index is for a node that is used as a position, or as the end of a range.
func index(node ast.Node) ast.Node {
	if node == nil || is[*ast.IntegerNode](node) || is[*ast.StringNode](node) {
		return node
	}
	return call("index", node)
}

func withoutIndex(node ast.Node) ast.Node {
	if n, ok := node.(*ast.CallNode); ok {
		if callee, ok := n.Callee.(*ast.IdentifierNode); ok && callee.Value == "$index" {
			return n.Arguments[0]
		}
	}
	return node
}

// call calls one of the replacements.
func call(name string, arguments ...ast.Node) ast.Node {
	return &ast.CallNode{Callee: &ast.IdentifierNode{Value: "$" + name}, Arguments: arguments}
}

// spend calls a method of steps.
func spend(method string, arguments ...ast.Node) ast.Node {
	callee := &ast.MemberNode{Node: &ast.IdentifierNode{Value: "$steps"}, Property: &ast.StringNode{Value: method}, Method: true}
	return &ast.CallNode{Callee: callee, Arguments: arguments}
}

func is[T ast.Node](node ast.Node) bool {
	_, ok := node.(T)
	return ok
}

func isFunction(node ast.Node, names ...string) bool {
	n, ok := node.(*ast.BuiltinNode)
	return ok && slices.Contains(names, n.Name)
}
