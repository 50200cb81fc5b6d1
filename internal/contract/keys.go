package contract

import (
	"fmt"
	"strings"

	"github.com/vintage-data/vintage/warehouse"
)

// DescribeBadKeys says what is wrong with a key, for whoever must mend it.
func DescribeBadKeys(key []string, bad []warehouse.BadKey) string {
	samples := make([]string, len(bad))
	for i, k := range bad {
		samples[i] = k.String()
	}
	return fmt.Sprintf("the key (%s) must be unique and never NULL, but has %s", strings.Join(key, ", "), strings.Join(samples, "; "))
}
