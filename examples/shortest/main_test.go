package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func Example() {
	main()
	// Output: [12160]
}

func TestTheREADMEShowsThisProgram(t *testing.T) {
	_, body, _ := strings.Cut(string(must(os.ReadFile("main.go"))), "func main() {")
	body, _, _ = strings.Cut(body, "\n}\n")
	require.Contains(t, string(must(os.ReadFile("../../README.md"))), "```go"+strings.ReplaceAll(body, "\n\t", "\n")+"\n```")
}
