// Package origin is what packages connector, model and managed implement, so that the core has no switch
// on where a table's rows come from.
//
// A package registers a [Module] with its origins, migrations and background tasks. The core then calls
// an [Origin] to describe a definition, to build a table's rows, or to supply them when they are read.
package origin
