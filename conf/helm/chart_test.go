// Package helm holds the Helm chart, and its check.
package helm

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

const leastValues = "--set=image.repository=registry.example/jmsg,image.tag=1.0.0,existingSecret=jmsg"

// tool returns a path in what ".ci/install chart" has installed.
func tool(t *testing.T, name string) string {
	t.Helper()
	if !testrig.Full() {
		t.Skip("make chart runs this")
	}
	found := filepath.Join(testrig.CacheDir(), "chart", name)
	if _, err := os.Stat(found); err != nil {
		testrig.Missing(t, found)
	}
	return found
}

func helm(t *testing.T, args ...string) (string, error) {
	output, err := exec.CommandContext(t.Context(), tool(t, "helm"), args...).CombinedOutput()
	return string(output), err
}

// render returns the chart's objects as JSON, by their kind and name.
func render(t *testing.T, release string, values ...string) map[string][]byte {
	t.Helper()
	output, err := helm(t, append([]string{"lint", "--strict", "jmsg", leastValues}, values...)...)
	require.NoError(t, err, output)
	output, err = helm(t, append([]string{"template", release, "jmsg", "--namespace=relay", leastValues}, values...)...)
	require.NoError(t, err, output)
	objects := map[string][]byte{}
	for documents := yaml.NewDecoder(strings.NewReader(output)); ; {
		var object any
		if err := documents.Decode(&object); errors.Is(err, io.EOF) {
			return objects
		} else {
			require.NoError(t, err)
		}
		encoded, err := json.Marshal(object)
		require.NoError(t, err)
		head := decoded[struct {
			Kind     string
			Metadata struct{ Name string }
		}](t, encoded)
		assert.Regexp(t, `^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$`, head.Metadata.Name)
		objects[head.Kind+"/"+head.Metadata.Name] = encoded
	}
}

func decoded[T any](t *testing.T, encoded []byte) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal(encoded, &value))
	return value
}

// schemas returns those of Kubernetes and of the Prometheus Operator, by kind.
func schemas(t *testing.T) map[string]*openapi3.Schema {
	byKind := map[string]*openapi3.Schema{}
	for file, names := range map[string][]string{
		"api__v1": {"core.v1.Service", "core.v1.ConfigMap"}, "apis__apps__v1": {"apps.v1.StatefulSet"}, "apis__policy__v1": {"policy.v1.PodDisruptionBudget"},
	} {
		doc, err := openapi3.NewLoader().LoadFromFile(tool(t, file+"_openapi.json"))
		require.NoError(t, err)
		for _, name := range names {
			byKind[path.Ext(name)[1:]] = doc.Components.Schemas["io.k8s.api."+name].Value
		}
	}
	content, err := os.ReadFile(tool(t, "monitoring.coreos.com_servicemonitors.yaml"))
	require.NoError(t, err)
	var definition struct {
		Spec struct {
			Versions []struct{ Schema map[string]any }
		}
	}
	require.NoError(t, yaml.Unmarshal(content, &definition))
	encoded, err := json.Marshal(definition.Spec.Versions[0].Schema["openAPIV3Schema"])
	require.NoError(t, err)
	byKind["ServiceMonitor"] = decoded[*openapi3.Schema](t, encoded)
	for _, schema := range byKind {
		refuseUnknownFields(schema)
	}
	return byKind
}

// refuseUnknownFields makes a schema as strict as kubectl is.
func refuseUnknownFields(schema *openapi3.Schema) {
	if len(schema.Properties) > 0 {
		schema.AdditionalProperties.Has = new(false)
	}
	for _, property := range schema.Properties {
		refuseUnknownFields(property.Value)
	}
	for _, part := range schema.AllOf {
		refuseUnknownFields(part.Value)
	}
	if schema.Items != nil {
		refuseUnknownFields(schema.Items.Value)
	}
}

func TestTheChartFitsTheSchemas(t *testing.T) {
	byKind := schemas(t)
	check := func(name string, object []byte) error {
		return byKind[path.Dir(name)].VisitJSON(decoded[any](t, object))
	}
	least, most := render(t, "jmsg"), render(t, strings.Repeat("long-", 10)+"one", "--values=testdata/everything.yaml")
	for count, objects := range map[int]map[string][]byte{4: render(t, "one", "--set=replicas=1"), 5: least, 6: most} {
		assert.Len(t, objects, count)
		for name, object := range objects {
			assert.NoError(t, check(name, object), name)
		}
	}
	for right, wrong := range map[string]string{"livenessProbe": "livenesProbe", `"replicas":2`: `"replicas":"2"`} {
		assert.Error(t, check("StatefulSet/jmsg", []byte(strings.Replace(string(least["StatefulSet/jmsg"]), right, wrong, 1))), "the check must notice %s", wrong)
	}
}

func TestAMistakeInTheValuesIsNamed(t *testing.T) {
	for value, want := range map[string]string{
		"existingSecret=": "existingSecret must", "image.repository=": "image.repository must", "replica=3": "replica",
		"settings.MYSQL_DSN=x": "belongs in the Secret", "settings.listen=x": "set by the chart",
		"settings.oidc-client-secret=x": "belongs in the Secret", "settings.consumer-proxy=http://me:password@proxy": "belongs in the Secret",
		"serviceMonitor.enabled=true": "tokenSecret must", "secretsDir.teams.Shop=s": "Shop",
	} {
		output, err := helm(t, "template", "jmsg", "jmsg", leastValues, "--set="+value)
		assert.Error(t, err, value)
		assert.Contains(t, output, want)
	}
}

func TestASettingCountsHoweverItIsSpelt(t *testing.T) {
	settings := func(objects map[string][]byte) string {
		return decoded[struct{ Data map[string]string }](t, objects["ConfigMap/jmsg"]).Data["jmsg.yaml"]
	}
	objects := render(t, "jmsg", "--set=settings.TLS_CERT=/tls/cert,settings.public_url=https://jmsg.example,settings.migrate=false")
	assert.Equal(t, 3, strings.Count(string(objects["StatefulSet/jmsg"]), `"scheme":"HTTPS"`))
	assert.YAMLEq(t, "{TLS_CERT: /tls/cert, public_url: https://jmsg.example, migrate: false, log-format: json}", settings(objects))
	assert.YAMLEq(t, "public-url: http://jmsg.relay.svc:7480", settings(render(t, "jmsg", "--set=settings=null")))
}

type probe struct{ HTTPGet struct{ Path string } }

type container struct {
	Args                                        []string
	Env                                         []struct{ Name string }
	VolumeMounts                                []struct{ Name, MountPath string }
	StartupProbe, LivenessProbe, ReadinessProbe probe
}

// A folder stands in for the pod's file system.
func TestANodeRunsAsThePodWouldStartIt(t *testing.T) {
	objects, root, address := render(t, "jmsg", "--values=testdata/everything.yaml"), t.TempDir(), testrig.FreeAddr()
	c := decoded[struct {
		Spec struct {
			Template struct {
				Spec struct{ Containers []container }
			}
		}
	}](t, objects["StatefulSet/jmsg"]).Spec.Template.Spec.Containers[0]
	inPod := strings.NewReplacer("=/", "="+root+"/", ": /", ": "+root+"/", "=:7480", "="+address)
	for _, mount := range c.VolumeMounts {
		require.NoError(t, os.MkdirAll(root+mount.MountPath, 0o700))
		if mount.Name == "settings" {
			for name, content := range decoded[struct{ Data map[string]string }](t, objects["ConfigMap/jmsg"]).Data {
				require.NoError(t, os.WriteFile(filepath.Join(root, mount.MountPath, name), []byte(inPod.Replace(content)), 0o600))
			}
		}
	}
	node, err := testrig.PrepareNode(testrig.NodeOptions{})
	require.NoError(t, err)
	given := map[string]string{
		"JMSG_NODE": "jmsg-0", "JMSG_AMQP_URL": testrig.AMQP(t), "JMSG_MYSQL_DSN": testrig.MySQL(t), "JMSG_ADMIN_TOKEN": "the-admin-token-of-the-pod",
	}
	defer node.Close()
	node.URL, node.Command, node.Env = "http://"+address, node.Command[:1], nil
	for _, arg := range c.Args {
		node.Command = append(node.Command, inPod.Replace(arg))
	}
	for _, variable := range c.Env {
		node.Env = append(node.Env, variable.Name+"="+given[variable.Name])
	}
	require.NoError(t, node.Start())
	for _, p := range []probe{c.StartupProbe, c.LivenessProbe, c.ReadinessProbe} {
		assert.NoError(t, node.Probe(p.HTTPGet.Path))
	}
	assert.DirExists(t, filepath.Join(root, "data", "spool"))
	assert.NoError(t, node.Stop())
}
