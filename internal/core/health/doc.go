// Package health says whether a table is healthy, and if it is not, what the first cause is.
//
// Health is worked out at each call from the tables' rows, their last runs and the clock, so no write has to keep
// it up to date. Only damage is stored, because finding it takes the warehouse. A call reads the tables that it
// is asked about and what is upstream of them, in a few statements however many they are.
//
// A cause names only tables that the caller can see, and gives a run's error only as the run itself would.
package health
