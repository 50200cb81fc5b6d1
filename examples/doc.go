// Package examples shows Vintage embedded in a Go program. Its Example runs the main job in memory,
// and its folders hold whole programs.
package examples
