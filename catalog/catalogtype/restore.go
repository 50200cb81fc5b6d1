package catalogtype

// RestoreReport is what a restore did, or in a dry run what it would do.
type RestoreReport struct {
	// Obstacles are what the new engines cannot hold. If there is any, nothing is restored.
	Obstacles []RestoreFinding
	// Broken lists the tables that keep their rows, and build no more until their SQL is changed. A dry run lists those
	// that the new warehouse refuses, or whose columns differ there.
	Broken []RestoreFinding
	// Approved names the other tables with SQL that move to another engine. A dry run has not compared their rows.
	Approved []string
	// Warnings are about what does not arrive, and does not stop the restore.
	Warnings []RestoreFinding
	// Rows counts those that were loaded into the warehouse, in all versions.
	Rows int64
	// PausedAlerts counts the alerts that send nothing until they are resumed.
	PausedAlerts int
}

// RestoreFinding is one problem in a [RestoreReport]. A Subject that is a table is written as space.table.
type RestoreFinding struct {
	Subject, Problem string
}

func (f RestoreFinding) String() string { return f.Subject + ": " + f.Problem }
