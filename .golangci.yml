version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - misspell
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - usestdlibvars
  settings:
    errcheck:
      exclude-functions:
        # A buffered writer keeps its first error for Flush.
        - (*bufio.Writer).Write
        - (*bufio.Writer).WriteByte
        - (*bufio.Writer).WriteString
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: error-return
        - name: error-strings
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
        - name: var-naming
    # Imports run one way: warehouse <- catalog <- {connector, model, managed, release} <- server.
    depguard:
      rules:
        warehouse:
          files: ["${base-path}/warehouse/**", "!$test"]
          deny:
            - {pkg: github.com/vintage-data/vintage/catalog, desc: the warehouse is below the catalog}
        below-the-middle:
          files: ["${base-path}/warehouse/**", "${base-path}/catalog/**", "${base-path}/internal/format/tabular/**", "!$test"]
          deny:
            - &connector {pkg: github.com/vintage-data/vintage/connector, desc: only the server joins the four middle packages}
            - &model {pkg: github.com/vintage-data/vintage/model, desc: only the server joins the four middle packages}
            - &managed {pkg: github.com/vintage-data/vintage/managed, desc: only the server joins the four middle packages}
            - &release {pkg: github.com/vintage-data/vintage/release, desc: only the server joins the four middle packages}
        connector:
          files: ["${base-path}/connector/**", "!$test"]
          deny: [*model, *managed, *release]
        model:
          files: ["${base-path}/model/**", "!$test"]
          deny: [*connector, *managed, *release]
        managed:
          files: ["${base-path}/managed/**", "!$test"]
          deny: [*connector, *model, *release]
        release:
          files: ["${base-path}/release/**", "!$test"]
          deny: [*connector, *model, *managed]
        http:
          files: ["!${base-path}/server/**", "!${base-path}/examples/**", "!$test"]
          deny:
            - {pkg: github.com/danielgtaylor/huma, desc: only the server imports huma}
            - {pkg: github.com/vintage-data/vintage/server, desc: the server is above everything}
        engines:
          files:
            - "!$test"
            - "!${base-path}/warehouse/duckdb/**"
            - "!${base-path}/warehouse/clickhouse/**"
            - "!${base-path}/connector/{postgres,mysql,sqlite,sqlserver,clickhouse}/**"
            - "!${base-path}/catalog/catalogtest/**"
            - "!${base-path}/internal/{store/catalogdb,check,bench}/**"
            - "!${base-path}/server/cmd/**"
            - "!${base-path}/examples/**"
          deny:
            - {pkg: github.com/duckdb, desc: only a driver imports an engine}
            - {pkg: github.com/ClickHouse, desc: only a driver imports an engine}
            - {pkg: github.com/jackc/pgx, desc: only a driver imports an engine}
            - {pkg: github.com/go-sql-driver, desc: only a driver imports an engine}
            - {pkg: github.com/microsoft/go-mssqldb, desc: only a driver imports an engine}
            - {pkg: modernc.org/sqlite, desc: only a driver imports an engine}
            - {pkg: github.com/vintage-data/vintage/warehouse/duckdb, desc: the host picks the driver}
            - {pkg: github.com/vintage-data/vintage/warehouse/clickhouse, desc: the host picks the driver}
            - {pkg: github.com/vintage-data/vintage/internal/store/catalogdb, desc: the host brings the database}
  exclusions:
    presets: [std-error-handling]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
