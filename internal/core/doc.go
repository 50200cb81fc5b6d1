// Package core is what a catalog does. Package catalog is its public front, and holds no rule.
//
// The rules are in the parts below. Each imports only those above it in this list, and the linter holds that:
//
//   - pairing: that a catalog database and a warehouse belong together
//   - meta: the stored rows, the space's lock, the audit log
//   - lease: what is being read or run, run locks, fencing
//   - origin: what connector, model and managed implement
//   - resolve: from a name to a definition and a version
//   - authz: grants, privacy, restriction, clearances, requests
//   - version: reads and holds, pins, stable names, retention, recovery
//   - define: saving definitions, lineage, columns in use, drafts, the trash
//   - run: builds, the commit, skipping, the queue of runs, previews
//   - load: imports of files and rows
//   - plan: unsaved definitions that are built beside the current tables, and their promotion
//   - health: whether a table is healthy, and the first cause if it is not
//   - alert: webhooks that are told when health changes
//
// This package puts the parts together, and has what concerns a whole store: opening it, sweeps, backups,
// rewinding, and deleting a space.
package core
