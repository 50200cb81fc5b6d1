package apply

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/apply/section"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store/applied"
)

const maxPlaceBytes = 1000

// thing is something that can be pruned. Its kind is "tables", or else its section.
type thing struct{ kind, name string }

// checkout is the files of one apply that come from one folder.
type checkout struct {
	// project is empty unless a file names it.
	project, folder string
	// whole says that the folder was given. Otherwise only the files in paths were.
	whole bool
	paths map[string]bool
	// clones are other folders from which this same project, if it has no name, was applied.
	clones map[string]bool
}

// checkoutsOf leaves out files that nothing identifies, which cannot be pruned by.
func checkoutsOf(req Request, projects map[string]string) (checkouts []*checkout, _ error) {
	for _, file := range req.Files {
		project := projects[file.Folder]
		if project == "" && file.Folder == "" {
			if req.Prune {
				return nil, fault.Invalid("prune", "nothing says which project %s belongs to: apply its folder, "+
					"or name it with project: NAME", file.Name)
			}
			continue
		}
		if err := naming.CheckText(file.Name, path.Join(file.Folder, file.Path), maxPlaceBytes); err != nil {
			return nil, err
		}
		at := slices.IndexFunc(checkouts, func(c *checkout) bool { return c.folder == file.Folder })
		if at < 0 {
			at, checkouts = len(checkouts), append(checkouts, &checkout{project: project, folder: file.Folder, paths: map[string]bool{}})
		}
		checkouts[at].whole = checkouts[at].whole || !file.Alone
		checkouts[at].paths[file.Path] = true
	}
	return checkouts, nil
}

// take returns a claim as this checkout would have made it, and tells whether it is the checkout's own.
func (c *checkout) take(claim applied.Claim) (_ applied.Claim, own bool) {
	below, within := strings.CutPrefix(path.Join(claim.Folder, claim.Path), path.Clean(c.folder)+"/")
	switch {
	case claim.Project != "" && claim.Project != c.project:
	case !c.whole:
		claim.Path, own = below, within && c.paths[below]
	case claim.Project == "" && within:
		claim.Path, own = below, true
	default:
		own = claim.Project != "" || c.clones[claim.Folder]
	}
	claim.Project, claim.Folder = c.project, c.folder
	return claim, own
}

// ownership keeps track of which project has defined what.
type ownership struct {
	*section.Scope
	sections  map[string]*section.Spec
	checkouts []*checkout
	pruning   bool
	// defined has what the files define now, as claims with no id.
	defined map[thing]applied.Claim
}

// ownership takes the name that each folder's files give to their project.
func (a *Applier) ownership(scope *section.Scope, req Request, projects map[string]string) (*ownership, error) {
	checkouts, err := checkoutsOf(req, projects)
	return &ownership{Scope: scope, sections: a.sections, checkouts: checkouts, pruning: req.Prune}, err
}

func (o *ownership) thingOf(claim applied.Claim) thing {
	if spec := o.sections[claim.Section]; spec != nil && spec.Removal != nil {
		return thing{claim.Section, claim.Name}
	}
	return thing{tablesKind, claim.Name}
}

func (o *ownership) define(entries []*entry) {
	o.defined = map[thing]applied.Claim{}
	for _, e := range entries {
		claim := applied.Claim{Space: o.Space, Folder: e.file.Folder, Path: e.file.Path}
		if at := slices.IndexFunc(o.checkouts, func(c *checkout) bool { return c.folder == claim.Folder }); at >= 0 {
			claim.Project = o.checkouts[at].project
		}
		if e.section.Stage == section.Tables || e.section.Removal != nil {
			claim.Section, claim.Name = e.Section, e.Name
			o.defined[o.thingOf(claim)] = claim
		}
		for _, part := range e.Parts {
			claim.Section, claim.Name = applied.Exposures, part
			o.defined[o.thingOf(claim)] = claim
		}
	}
}

// isSource tells whether a claim is for a table that different projects may well both bring in.
func isSource(claim applied.Claim) bool {
	return claim.Section == filesSection || claim.Section == applied.Exposures
}

// findClones takes another folder for the same project if this one has most of its definitions, in the same files.
func (o *ownership) findClones(c *checkout, claims []applied.Claim) {
	votes := map[string]int{}
	for _, claim := range claims {
		switch now, defined := o.defined[o.thingOf(claim)]; {
		case claim.Project != "" || isSource(claim):
		case defined && now.Folder == c.folder && now.Path == claim.Path:
			votes[claim.Folder]++
		default:
			votes[claim.Folder]--
		}
	}
	c.clones = map[string]bool{}
	for folder, count := range votes {
		c.clones[folder] = count > 0
	}
}

// find returns the id of what has a claim's name now, and the caller's access to it.
func (o *ownership) find(ctx context.Context, claim applied.Claim) (string, access.Level, error) {
	if o.thingOf(claim).kind != tablesKind {
		return o.sections[claim.Section].Removal.Find(ctx, o.Scope, claim.Name)
	}
	t, _, err := o.Core.Meta.TableDeclared(ctx, o.Space, claim.Name)
	if err != nil || t == nil {
		return "", access.None, err
	}
	levels, err := o.Core.Access.TableLevels(ctx, o.Who, []meta.Table{*t})
	return t.ID, levels[t.ID], err
}

// update records what the files define, and if pruning takes away what they no longer do. It changes no claim
// to something that the caller may not edit.
func (o *ownership) update(ctx context.Context, entries []*entry) (pruned []Result, _ error) {
	if len(o.checkouts) == 0 {
		return nil, nil
	}
	before, err := applied.Claims(ctx, o.Core.Meta.DB, o.Space)
	if err != nil {
		return nil, err
	}
	o.define(entries)
	after, err := o.renew(ctx)
	if err != nil {
		return nil, err
	}
	renewed := map[string]bool{}
	for _, claim := range after {
		renewed[claim.ID] = true
	}
	for _, c := range o.checkouts {
		o.findClones(c, before)
	}
	var others, dropped []applied.Claim
	for _, claim := range before {
		taken, own := o.take(claim)
		if !own {
			others = append(others, claim)
		}
		if !own || renewed[claim.ID] {
			continue
		}
		_, defined := o.defined[o.thingOf(claim)]
		// A plan has not read the connections, or the alerts.
		defined = defined || o.Plan != nil && (claim.Section == applied.Exposures || claim.Section == alertsSection)
		switch id, level, err := o.find(ctx, claim); {
		case err != nil:
			return nil, err
		case id != claim.ID: // It has been deleted.
		case !defined && level.Includes(access.Edit):
			dropped = append(dropped, taken)
		default:
			after = append(after, claim)
			if o.pruning && !defined && level != access.None {
				pruned = append(pruned, kept(claim, "you may not edit it"))
			}
		}
	}
	if o.pruning {
		results, left, err := o.prune(ctx, dropped, others)
		if err != nil {
			return nil, err
		}
		pruned, dropped = append(results, pruned...), left
	}
	return pruned, applied.ReplaceClaims(ctx, o.Core.Meta.DB, before, slices.Concat(after, others, dropped))
}

// renew returns the claims to what the files define now.
func (o *ownership) renew(ctx context.Context) (claims []applied.Claim, _ error) {
	for _, claim := range o.defined {
		id, level, err := o.find(ctx, claim)
		if err != nil {
			return nil, err
		}
		if level.Includes(access.Edit) && claim.Project+claim.Folder != "" {
			claim.ID = id
			claims = append(claims, claim)
		}
	}
	return claims, nil
}

func (o *ownership) take(claim applied.Claim) (applied.Claim, bool) {
	for _, c := range o.checkouts {
		if taken, own := c.take(claim); own {
			return taken, true
		}
	}
	return claim, false
}
