package clickhouse_test

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/vintage-data/vintage/internal/enginetest/clickhousetest"
	"github.com/vintage-data/vintage/warehouse"
	"github.com/vintage-data/vintage/warehouse/warehousetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestSuite(t *testing.T) {
	warehousetest.Run(t, func(t *testing.T) *warehouse.Warehouse { return clickhousetest.Open(t, clickhousetest.URL(t)) })
}
