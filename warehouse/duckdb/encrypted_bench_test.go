package duckdb

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/warehouse"
)

const millionOrders = `SELECT n, hash(n) % 50000 AS customer, CAST(hash(n) % 100000 / 100 AS DECIMAL(38,2)) AS amount,
	DATE '2020-01-01' + CAST(n // 500 AS INTEGER) AS day, 'product ' || hash(n) % 1000 AS product, md5(n::VARCHAR) AS note FROM range(1000000) t(n)`

func BenchmarkEncryption(b *testing.B) {
	b.Run("clear", func(b *testing.B) { benchmarkStore(b, nil) })
	b.Run("key", func(b *testing.B) { benchmarkStore(b, newKey(b)) })
}

func benchmarkStore(b *testing.B, key *warehouse.Key) {
	ctx, cfg := b.Context(), Config{Path: filepath.Join(b.TempDir(), "warehouse"), Key: key}
	wh, err := Open(ctx, cfg)
	require.NoError(b, err)
	defer func() { require.NoError(b, wh.Close()) }()
	reopen := func(b *testing.B) {
		require.NoError(b, wh.Close())
		wh, err = Open(ctx, cfg)
		require.NoError(b, err)
	}
	orders, err := wh.Build(ctx, stored("orders"), warehouse.Query{SQL: millionOrders})
	require.NoError(b, err)
	reopen(b)
	size := sizeOnDisk(b, cfg.Path)
	over := func(sql string) warehouse.Query {
		return warehouse.Query{SQL: sql, With: []warehouse.Binding{{Name: "orders", Relation: orders.Relation}}}
	}
	sum := func(b *testing.B) {
		_, err := wh.QueryAll(ctx, over("SELECT product, sum(amount) FROM orders GROUP BY product"))
		require.NoError(b, err)
	}
	count := 0
	fresh := func() warehouse.Name { count++; return stored(fmt.Sprint("t", count)) }

	b.Run("first query", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			reopen(b)
			b.StartTimer()
			sum(b)
		}
		b.ReportMetric(float64(size)/1e6, "disk-MB")
	})
	b.Run("next query", func(b *testing.B) {
		sum(b)
		for b.Loop() {
			sum(b)
		}
	})
	b.Run("build", func(b *testing.B) {
		sum(b)
		for b.Loop() {
			_, err := wh.Build(ctx, fresh(), over("SELECT * FROM orders"))
			require.NoError(b, err)
		}
	})
	b.Run("append a row", func(b *testing.B) {
		rows, err := wh.QueryAll(ctx, over("SELECT * FROM orders LIMIT 1"))
		require.NoError(b, err)
		log, err := wh.Load(ctx, fresh(), warehouse.FromRows(orders.Schema))
		require.NoError(b, err)
		for b.Loop() {
			_, err := wh.Append(ctx, log.Tables[0], warehouse.FromRows(orders.Schema, rows...))
			require.NoError(b, err)
		}
	})
}

func sizeOnDisk(b *testing.B, path string) (size int64) {
	require.NoError(b, filepath.Walk(path, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += info.Size()
		}
		return err
	}))
	return size
}
