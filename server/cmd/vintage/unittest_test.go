package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestUnitTestsNeedNoStore(t *testing.T) {
	s := newShell(t)
	s.file("doubled.sql", "SELECT price * 2 AS total FROM lines")
	assert.Equal(t, outcome{0, "", "The project has no tests: they go in a section named tests.\n"}, s.run("test", s.dir))

	const passing = "tests:\n  - {name: doubles, table: doubled, given: {lines: [{price: 1.50}]}, expect: [{total: 3.00}]}\n"
	s.file("tests.yaml", passing)
	assert.Equal(t, "passed  doubled: doubles\n", s.ok("test", s.dir))

	s.file("tests.yaml", passing+"  - {name: triples, table: doubled, given: {lines: [{price: 1.50}]}, expect: [{total: 4.50}]}\n")
	assert.Equal(t, outcome{1, `passed  doubled: doubles
failed  doubled: triples
        missing:    {total: 4.50}
        unexpected: {total: 3.00}
`, "vintage: 1 of 2 tests failed\n"}, s.run("test", s.dir))
	assert.NoDirExists(t, filepath.Join(s.dir, "data"))
}
