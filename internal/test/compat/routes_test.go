package compat

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"net/http"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/require"
)

func listRoutes(t *testing.T, v version) []string {
	n := v.start(t, backEnds{})
	return n.servedOf(n.description())
}

func (n *node) description() *openapi3.T {
	n.t.Helper()
	description, err := openapi3.NewLoader().LoadFromData([]byte(n.call(http.MethodGet, "/openapi.yaml", "")))
	require.NoError(n.t, err)
	return description
}

var (
	pathParameter = regexp.MustCompile(`\{\w+\}`)
	assetLink     = regexp.MustCompile(`assets/[^"]+`)
)

// examplePath fills in a path's parameters. Only a file that the console lacks is refused like a route that is gone.
func (n *node) examplePath(path string) string {
	if strings.HasPrefix(path, "/assets/") {
		return "/" + assetLink.FindString(n.call(http.MethodGet, "/", ""))
	}
	return pathParameter.ReplaceAllString(path, "0")
}

// roleAbove has the released role that may do all that a later one may. Opening a route to the later one takes nothing away.
var roleAbove = map[string]string{"viewer": "reader", "viewer or sender": "reader", "editor": "admin", "sender": "admin"}

// servedOf lists what is described, without the routes and query parameters that the node does not know after all.
func (n *node) servedOf(description *openapi3.T) (lines []string) {
	for path, item := range description.Paths.Map() {
		for method, operation := range item.Operations() {
			target := n.examplePath(path)
			if !n.serves(method, target) {
				continue
			}
			route := method + " " + pathParameter.ReplaceAllString(path, "{}")
			for role := fmt.Sprint(operation.Extensions["x-access"]); role != ""; role = roleAbove[role] {
				lines = append(lines, route+" for "+role)
			}
			for _, ref := range append(operation.Parameters, item.Parameters...) {
				if p := ref.Value; p.In == "header" || p.In == "query" && n.takes(method, target, p.Name) {
					lines = append(lines, schemaLines(route+" "+p.In+" "+p.Name, p.Schema)...)
				}
			}
			lines = append(lines, bodyLines(route, operation)...)
		}
	}
	return lines
}

// nonsense is no route and no parameter. What gets the same refusal is none either.
const nonsense = "no-such-thing"

func (n *node) serves(method, path string) bool {
	_, refusal := n.try(method, "/"+nonsense, "")
	status, answer := n.try(method, path, "")
	return status != http.StatusMethodNotAllowed && answer != strings.ReplaceAll(refusal, "/"+nonsense, path)
}

func (n *node) takes(method, path, parameter string) bool {
	_, refusal := n.try(method, path+"?"+nonsense+"=", "")
	status, answer := n.try(method, path+"?"+parameter+"=", "")
	return status != http.StatusBadRequest || answer != strings.ReplaceAll(refusal, nonsense, parameter)
}

func bodyLines(route string, operation *openapi3.Operation) (lines []string) {
	if operation.RequestBody != nil {
		for _, content := range operation.RequestBody.Value.Content {
			lines = append(lines, schemaLines(route+" takes $", content.Schema)...)
		}
	}
	for status, response := range operation.Responses.Map() {
		answer := route + " " + status
		if status == "default" {
			answer = "error" // all routes share it
		}
		lines = append(lines, answer)
		for name := range response.Value.Headers {
			lines = append(lines, answer+" header "+name)
		}
		for _, content := range response.Value.Content {
			lines = append(lines, schemaLines(answer+" $", content.Schema)...)
		}
	}
	return lines
}

// schemaLines lists the types, the named values and the fields of a schema, whatever its parts are called.
func schemaLines(at string, ref *openapi3.SchemaRef) []string {
	if ref == nil {
		return nil
	}
	schema := ref.Value
	var lines []string
	for _, kind := range schema.Type.Slice() {
		lines = append(lines, at+" "+kind)
	}
	for _, value := range schema.Enum {
		lines = append(lines, fmt.Sprintf("%s = %q", at, fmt.Sprint(value)))
	}
	for name, field := range schema.Properties {
		fieldLines := schemaLines(at+"."+name, field)
		if len(fieldLines) == 0 {
			fieldLines = []string{at + "." + name + " any"}
		}
		lines = append(lines, fieldLines...)
	}
	for _, parts := range []openapi3.SchemaRefs{schema.OneOf, schema.AnyOf, schema.AllOf} {
		for _, part := range parts {
			lines = append(lines, schemaLines(at, part)...)
		}
	}
	return append(lines, schemaLines(at+"[]", schema.Items)...)
}

// listJSONNames lists the tags of model's types, which apidiff passes over. They are what really goes over
// the wire, also to and from workers, which the description does not cover.
func listJSONNames(t *testing.T, v version) (lines []string) {
	for _, path := range glob(t, v.source, "model", "*.go") {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		require.NoError(t, err)
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.TypeSpec); ok && spec.Name.IsExported() {
				lines = append(lines, jsonNames(spec)...)
			}
		}
	}
	return lines
}

func jsonNames(spec *ast.TypeSpec) (lines []string) {
	for node := range ast.Preorder(spec) {
		if field, ok := node.(*ast.Field); ok && field.Tag != nil && len(field.Names) > 0 {
			name, _, _ := strings.Cut(reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Get("json"), ",")
			if name != "" && name != "-" {
				lines = append(lines, fmt.Sprintf("model.%s.%s %s", spec.Name, field.Names[0], name))
			}
		}
	}
	return lines
}

func TestTheGateNoticesARouteOrFieldThatIsGone(t *testing.T) {
	t.Parallel()
	n := today(t).start(t, backEnds{})
	description := n.description()
	description.Paths.Delete("/v1/dead")
	delete(description.Components.Schemas["Replay"].Value.Properties, "toConsumer")
	// These are described, and not served.
	description.Paths.Set("/v1/unserved", description.Paths.Value("/v1/status"))
	description.Paths.Value("/v1/status").Put = description.Paths.Value("/v1/status").Get
	description.Paths.Value("/v1/messages").Get.AddParameter(openapi3.NewQueryParameter("unserved").WithSchema(openapi3.NewStringSchema()))

	lines := n.servedOf(description)
	gone := goneFrom(t, "routes", lines)
	require.Subset(t, gone, []string{"GET /v1/dead for reader", "POST /v1/replay takes $.toConsumer integer"})
	require.NotContains(t, gone, "POST /v1/replay takes $.consumer integer")
	require.NotRegexp(t, "unserved|PUT /v1/status", strings.Join(lines, "\n"))
}
