package unittest

import (
	"context"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/apply"
)

// Tester returns the function that runs a project's tests for a plan.
func Tester(open Scratch) apply.Tester {
	return func(ctx context.Context, project apply.Project) (failed []catalog.FailedTest, _ error) {
		results, err := Run(ctx, project, open)
		for _, result := range results {
			if !result.Passed {
				failed = append(failed, catalog.FailedTest{Name: result.Name, Table: result.Table, Problem: result.Details()})
			}
		}
		return failed, err
	}
}
