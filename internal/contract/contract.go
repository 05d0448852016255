// Package contract compiles the BodySchema column, and checks bodies against it at a bounded cost.
//
// The library that checks has no limit on its work, and a small schema can ask for any amount. So cost.go
// first counts the steps that a body would take, and a body that takes too many is refused unchecked.
package contract

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/jmsg-relay/jmsg/internal/expression"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	// location is the address of a schema that has no $id.
	location = "jmsg:///schema"
	// Compiling takes a time that grows with the square of these two.
	maxSubschemas, maxSchemaDepth = 5000, 100
)

// heavy has the heavy checks take turns, so that together they take one core, and the memory of one's errors.
var heavy sync.Mutex

// contract is a compiled schema.
type contract struct {
	schema *jsonschema.Schema
	rule   *rule
}

// Compile returns the check of a JSON Schema. Its error follows the word "BodySchema".
func Compile(source string) (model.BodySchema, error) {
	c, err := compiled.get(source)
	if err != nil {
		return nil, err
	}
	return c.check, nil
}

func compile(source string) (*contract, error) {
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(source))
	if err != nil {
		return nil, fmt.Errorf("is not JSON: %w", err)
	}
	var size measure
	switch err := size.add(document, 1); {
	case err != nil:
		return nil, err
	case size.objects > maxSubschemas:
		return nil, fmt.Errorf("has %d objects and booleans, and the limit is %d", size.objects, maxSubschemas)
	case size.depth > maxSchemaDepth:
		return nil, fmt.Errorf("is nested %d deep, and the limit is %d", size.depth, maxSchemaDepth)
	}
	compiler, patterns := jsonschema.NewCompiler(), &patterns{bySource: map[string]*pattern{}}
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.AssertFormat()
	compiler.UseLoader(nil) // the default one reads files
	compiler.UseRegexpEngine(patterns.compile)
	if err := compiler.AddResource(location, document); err != nil {
		return nil, explainSchema(err)
	}
	schema, err := compiler.Compile(location)
	if err != nil {
		return nil, explainSchema(err)
	}
	rule, err := newRules(schema)
	if err != nil {
		return nil, err
	}
	return &contract{schema, rule}, nil
}

func explainSchema(err error) error {
	if remote, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return errRemote(remote.URL)
	}
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if breach, ok := errors.AsType[*jsonschema.ValidationError](invalid.Err); ok {
			return fmt.Errorf("is not a JSON Schema: %s", describe(breach))
		}
	}
	return fmt.Errorf("is not a JSON Schema: %s", model.Clip(strings.ReplaceAll(err.Error(), location, ""), maxDetailBytes))
}

func errRemote(url string) error {
	return fmt.Errorf("refers to %.200q, and nothing is fetched; copy that into $defs", strings.TrimPrefix(model.RedactURL(url), "jmsg:///"))
}

func (c *contract) check(m *model.Message) error {
	body, err := expression.ReadJSON(m.Body, m.ContentEncoding)
	if err != nil {
		return fmt.Errorf("the name has a BodySchema, and %w", err)
	}
	var size measure
	if err := size.add(body, 1); err != nil {
		return fmt.Errorf("the body %w", err)
	}
	allowed := allowedSteps(size.bytes)
	steps := budget{left: allowed}
	if !steps.covers(c.rule, body, 0) {
		return errTooCostly
	}
	if allowed-steps.left > heavySteps {
		heavy.Lock()
		defer heavy.Unlock()
	}
	if breach, ok := errors.AsType[*jsonschema.ValidationError](c.schema.Validate(body)); ok {
		return fmt.Errorf("the body breaks BodySchema: %s", describe(breach))
	}
	return nil
}
