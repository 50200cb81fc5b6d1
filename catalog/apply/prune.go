package apply

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store/applied"
)

// What pruning did. A dataset or a consumer holds no rows and has no trash, so it is deleted.
const (
	Trashed catalog.Change = "trashed"
	Deleted catalog.Change = "deleted"
	// Kept is what the files no longer define, and must stay. Its warning says why.
	Kept catalog.Change = "kept"
)

func kept(claim applied.Claim, reason string) Result {
	return Result{Section: claim.Section, Name: claim.Name, Change: Kept, Warnings: []string{"it is not pruned: " + reason}}
}

// prune takes away what the project has dropped, and returns its claims to what had to stay.
func (o *ownership) prune(ctx context.Context, dropped, others []applied.Claim) (results []Result, left []applied.Claim, _ error) {
	seen := map[string]bool{}
	for _, claim := range dropped {
		if seen[claim.ID] {
			continue
		}
		seen[claim.ID] = true
		at := slices.IndexFunc(others, func(other applied.Claim) bool { return other.ID == claim.ID && !o.isCopy(other, claim, others) })
		if at < 0 {
			left = append(left, claim)
		} else {
			results = append(results, kept(claim, "the project "+cmp.Or(others[at].Project, others[at].Folder)+" defines it too"))
		}
	}
	// Each pass frees the tables that only those of the last pass read.
	for {
		var refused []applied.Claim
		var reasons []Result
		for _, claim := range left {
			change, err := o.remove(ctx, claim)
			switch {
			case fault.Refused(err):
				refused, reasons = append(refused, claim), append(reasons, kept(claim, err.Error()))
			case err != nil:
				return nil, nil, err
			case change != catalog.Unchanged:
				results = append(results, Result{Section: claim.Section, Name: claim.Name, Change: change})
			}
		}
		if len(refused) == len(left) {
			return append(results, reasons...), left, nil
		}
		left = refused
	}
}

// isCopy tells whether another's claim comes from a copy of this project: a folder with no name, or this folder
// under an earlier name, that had all which this one defines now. Writing out a space's definitions makes one.
func (o *ownership) isCopy(other, own applied.Claim, others []applied.Claim) bool {
	if other.Project != "" && other.Folder != own.Folder {
		return false
	}
	missing := maps.Clone(o.defined)
	maps.DeleteFunc(missing, func(_ thing, claim applied.Claim) bool { return isSource(claim) })
	if len(missing) == 0 {
		return false
	}
	for _, claim := range others {
		if claim.Project == other.Project && claim.Folder == other.Folder {
			delete(missing, o.thingOf(claim))
		}
	}
	return len(missing) == 0
}

// remove refuses what is in use.
func (o *ownership) remove(ctx context.Context, claim applied.Claim) (catalog.Change, error) {
	if o.thingOf(claim).kind != tablesKind {
		err := o.sections[claim.Section].Removal.Delete(ctx, o.Scope, claim.Name)
		if err == nil {
			o.Records.Forget(claim.Section, claim.Name)
		}
		return Deleted, err
	}
	t, err := o.Core.Meta.TableByID(ctx, claim.ID)
	if err != nil || t.State != catalog.Active {
		return catalog.Unchanged, err
	}
	users, err := o.Core.Definitions.Users(ctx, o.Who, t.ID)
	if err != nil {
		return "", err
	}
	for _, spec := range o.sections {
		if spec.Removal != nil && spec.Removal.Using != nil {
			more, err := spec.Removal.Using(ctx, o.Scope, t.ID)
			if err != nil {
				return "", err
			}
			users = append(users, more...)
		}
	}
	if len(users) > 0 {
		return "", fault.Conflict("it is used by %s", strings.Join(users, ", "))
	}
	if _, err := o.Core.Definitions.Trash(ctx, o.Who, catalog.Ref{Space: o.Space, Name: t.Name}); err != nil {
		return "", err
	}
	if record, found := o.Records.Get(claim.Section, claim.Name); found {
		record.Pruned = true
		o.Records.Put(record)
	}
	return Trashed, nil
}
