module github.com/vintage-data/vintage/ci/clickhouse

go 1.26

require github.com/ebitengine/purego v0.11.3
