package apply

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/apply/section"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/plan"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/recall"
)

const kindProject = "project"

// Plan builds what applying the files would change, and all that is downstream of it, beside the current tables.
// Nothing current changes. A build, check or test that fails is no error: the plan is then [catalog.PlanFailed].
//
// A plan leaves out groups and connections, which reach beyond the space and may hold credentials: apply those first.
func (a *Applier) Plan(ctx context.Context, who access.Principal, req Request) (catalog.Plan, error) {
	who = authz.Drafting(who)
	if req.DryRun {
		return catalog.Plan{}, fault.Invalid("dry_run", "a plan saves nothing anyway: leave this out")
	}
	parts := (*core.Catalog)(a.cat).Parts()
	if _, err := parts.Access.Enter(ctx, who, req.Space); err != nil {
		return catalog.Plan{}, err
	}
	files := Project{Files: req.Files, Env: req.Env, Data: req.Data}
	project, err := a.keep(req, files)
	if err != nil {
		return catalog.Plan{}, err
	}
	change := plan.Change{Kind: kindProject}
	if req.Tester != nil {
		if change.FailedTests, err = req.Tester(ctx, files); err != nil {
			return catalog.Plan{}, err
		}
	} else if hasSection(files, "tests") {
		project.Notes = append(project.Notes, "the project's tests were not run, since this program has no scratch store for them")
	}
	change.Prepare = func(ctx context.Context, space string, stage plan.Stager) (plan.Save, json.RawMessage, error) {
		scope := &section.Scope{Who: who, Space: space, Data: req.Data, Plan: &section.Planning{Stage: stage, Digests: project.Digests}}
		save, err := a.prepareKept(ctx, scope, project)
		if err != nil {
			return nil, nil, err
		}
		request, err := json.Marshal(project)
		return save, request, err
	}
	made, err := parts.Plans.Make(recall.With(ctx), who, req.Space, change)
	if errors.Is(err, fault.ErrInvalid) && hasSection(files, "connections") {
		var faults fault.List // A table or a column may be missing only because it has not been exposed yet.
		faults.Merge("", err)
		faults.Add("", "%s", leftOutNote("connections"))
		err = faults.Err()
	}
	return made, err
}

// Tester runs a project's unit tests, and returns those that fail. Package unittest makes one.
type Tester func(context.Context, Project) ([]catalog.FailedTest, error)

// Promote is [catalog.Catalog.Promote] for any plan. That of a project leaves the store as applying and building the
// project would, so it needs an applier with the sections that made it.
func (a *Applier) Promote(ctx context.Context, who access.Principal, space, id string) (catalog.Plan, error) {
	replay := func(ctx context.Context, space string, request json.RawMessage, stage plan.Stager) (plan.Save, error) {
		var project keptProject
		if err := json.Unmarshal(request, &project); err != nil {
			return nil, err
		}
		scope := &section.Scope{Who: who, Space: space, Plan: &section.Planning{Stage: stage, Digests: project.Digests}}
		return a.prepareKept(ctx, scope, &project)
	}
	return (*core.Catalog)(a.cat).Parts().Plans.Promote(recall.With(ctx), who, space, id, replay)
}
