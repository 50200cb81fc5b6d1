// Package alert tells webhooks when a table stops being healthy, and when it recovers.
//
// For each alert it stores the state that it last reported of each table. Whenever health may have changed, it compares
// the two under the space's lock, and records a message for each difference. So a change is reported once, whichever
// process finds it. A failed run, a broken definition and a successful build do this in their own transactions. What has
// no transaction, such as growing stale, is found by [Manager.Check].
//
// A message stays in the catalog database until its receiver accepts it. A process claims it before each attempt, so only
// one sends it at a time. If that process dies, the message is sent again with the same id. Messages about one table
// arrive in order.
package alert
