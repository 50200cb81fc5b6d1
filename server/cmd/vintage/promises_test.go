package main

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/compat"
)

func TestTheCommandLineIsAsRecorded(t *testing.T) {
	t.Parallel()
	var promises []string
	var describe func(path string, node *kong.Node)
	describe = func(path string, node *kong.Node) {
		// One line has all that is required, since requiring more is a break.
		required := path + " requires"
		for i, argument := range node.Positional {
			promises = append(promises, fmt.Sprintf("%s argument %d %s", path, i+1, argument.Target.Type()))
			if argument.Required {
				required += " <" + argument.Name + ">"
			}
		}
		for _, flag := range node.Flags {
			promises = append(promises, fmt.Sprintf("%s --%s %s default %q %v", path, flag.Name, flag.Target.Kind(), flag.Default, flag.Envs))
			for choice := range flag.EnumMap() {
				if choice != "" {
					promises = append(promises, fmt.Sprintf("%s --%s takes %s", path, flag.Name, choice))
				}
			}
			if flag.Required {
				required += " --" + flag.Name
			}
		}
		promises = append(promises, required)
		for _, child := range node.Children {
			describe(path+" "+child.Name, child)
		}
	}
	describe("vintage", kong.Must(&commandLine{}, kong.DefaultEnvars("VINTAGE")).Model.Node)
	compat.Keeps(t, "commands.txt", promises)
}

func TestTheOpenAPIDocumentIsAsRecorded(t *testing.T) {
	t.Parallel()
	c := &client{settings: settings{Data: t.TempDir()}, console: console{err: io.Discard}}
	defer func() { require.NoError(t, c.close()) }()
	compat.KeepsOpenAPI(t, fetch(t, c, http.MethodGet, "/openapi.json", nil))
}

// fetch returns the body of a reply that must be a success.
func fetch(t *testing.T, c *client, method, path string, body any) []byte {
	t.Helper()
	reply, err := c.sendJSON(t.Context(), method, path, body)
	require.NoError(t, err, path)
	defer reply.Close()
	content, err := io.ReadAll(reply)
	require.NoError(t, err)
	return content
}
