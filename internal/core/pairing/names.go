package pairing

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/vintage-data/vintage/warehouse"
)

// StorageSchema is the warehouse schema that holds every physical table. A table there is named for its
// catalog and for the lease that wrote it, so the lease is the record of intent.
const StorageSchema = "_vintage"

// The names of tables in the storage schema are part of the storage format.

// restoredMarker is in a warehouse that was filled from a backup, until its catalog first opens it.
const restoredMarker = "restored"

// markerWord stands in a marker's name where a lease's id stands in any other.
const markerWord = "checkpoint"

// readWord stands there in the name of a table that a read wrote. Such a table is garbage unless it is claimed or held,
// so a read records no intent.
const readWord = "read"

var storedName = regexp.MustCompile(`^t([0-9a-f]{10})_([^_]*)_?(.*)$`)

// TableName is the name of the nth table that a catalog writes under a lease.
func TableName(catalogID, leaseID string, n int) string {
	return "t" + catalogID + "_" + leaseID + "_" + strconv.Itoa(n)
}

// ReadTableName is [TableName] for the lease of a read.
func ReadTableName(catalogID, leaseID string, n int) string {
	return TableName(catalogID, readWord+"_"+leaseID, n)
}

// Owner returns the ids of the catalog and the lease that a table is named for. Both are empty if
// Vintage did not make it.
func Owner(table string) (catalogID, leaseID string) {
	parts := storedName.FindStringSubmatch(table)
	if parts == nil {
		return "", ""
	}
	return parts[1], parts[2]
}

// writtenAt reads the time at which a table's lease began. It is zero if the name does not say.
func writtenAt(table string) time.Time {
	_, lease := Owner(table)
	if len(lease) != 32 {
		return time.Time{}
	}
	nanoseconds, err := strconv.ParseInt(lease[:16], 16, 64)
	if err != nil {
		return time.Time{}
	}
	return time.Unix(0, nanoseconds).UTC()
}

// StorageName is a physical table's name in the warehouse.
func StorageName(table string) warehouse.Name {
	return warehouse.Name{Schema: StorageSchema, Table: table}
}

func (c checkpoint) marker(catalogID string) string {
	return fmt.Sprintf("t%s_%s_%d_%s", catalogID, markerWord, c.Number, c.Token)
}

// parseMarker reads the checkpoint that a table stands for, and tells whether it is a marker.
func parseMarker(table string) (checkpoint, bool) {
	parts := storedName.FindStringSubmatch(table)
	if parts == nil || parts[2] != markerWord {
		return checkpoint{}, false
	}
	digits, token, _ := strings.Cut(parts[3], "_")
	number, err := strconv.ParseInt(digits, 10, 64)
	return checkpoint{Number: number, Token: token}, err == nil
}

// IsMarker tells whether a table in the storage schema stands for a checkpoint, and so holds no rows.
func IsMarker(table string) bool {
	_, is := parseMarker(table)
	return is
}
