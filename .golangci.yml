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
    # Imports run one way: warehouse <- internal/core <- catalog <- {connector, model, managed, release} <- server.
    depguard:
      rules:
        below-the-core:
          files:
            - "${base-path}/warehouse/**"
            - "${base-path}/catalog/{access,catalogtype}/**"
            - "${base-path}/internal/{sql,format,store,fault,naming,crypt}/**"
            - "!$test"
          deny: [{pkg: github.com/vintage-data/vintage/internal/core, desc: the core is above this package}]
        # Each part of the core imports only the parts before it, in the order of these rules.
        before-meta:
          files: ["${base-path}/internal/core/pairing/**", "!$test"]
          deny: [{pkg: github.com/vintage-data/vintage/internal/core/meta, desc: a later part of the core}]
        before-lease:
          files: ["${base-path}/internal/core/{pairing,meta}/**", "!$test"]
          deny: [{pkg: github.com/vintage-data/vintage/internal/core/lease, desc: a later part of the core}]
        before-origin:
          files: ["${base-path}/internal/core/{pairing,meta,lease}/**", "!$test"]
          deny: [{pkg: github.com/vintage-data/vintage/internal/core/origin, desc: a later part of the core}]
        before-resolve:
          files: ["${base-path}/internal/core/{pairing,meta,lease,origin}/**", "!$test"]
          deny: [{pkg: github.com/vintage-data/vintage/internal/core/resolve, desc: a later part of the core}]
        before-authz:
          files: ["${base-path}/internal/core/{pairing,meta,lease,origin,resolve}/**", "!$test"]
          deny: [{pkg: github.com/vintage-data/vintage/internal/core/authz, desc: a later part of the core}]
        before-version:
          files: ["${base-path}/internal/core/{pairing,meta,lease,origin,resolve,authz}/**", "!$test"]
          deny: [{pkg: github.com/vintage-data/vintage/internal/core/version, desc: a later part of the core}]
        before-define:
          files: ["${base-path}/internal/core/{pairing,meta,lease,origin,resolve,authz,version}/**", "!$test"]
          deny: [{pkg: github.com/vintage-data/vintage/internal/core/define, desc: a later part of the core}]
        before-run:
          files: ["${base-path}/internal/core/{pairing,meta,lease,origin,resolve,authz,version,define}/**", "!$test"]
          deny: [{pkg: github.com/vintage-data/vintage/internal/core/run, desc: a later part of the core}]
        before-load:
          files: ["${base-path}/internal/core/{pairing,meta,lease,origin,resolve,authz,version,define,run}/**", "!$test"]
          deny: [{pkg: github.com/vintage-data/vintage/internal/core/load, desc: a later part of the core}]
        before-plan:
          files: ["${base-path}/internal/core/{pairing,meta,lease,origin,resolve,authz,version,define,run,load}/**", "!$test"]
          deny: [{pkg: github.com/vintage-data/vintage/internal/core/plan, desc: a later part of the core}]
        before-health:
          files: ["${base-path}/internal/core/{pairing,meta,lease,origin,resolve,authz,version,define,run,load,plan}/**", "!$test"]
          deny: [{pkg: github.com/vintage-data/vintage/internal/core/health, desc: a later part of the core}]
        before-alert:
          files: ["${base-path}/internal/core/{pairing,meta,lease,origin,resolve,authz,version,define,run,load,plan,health}/**", "!$test"]
          deny: [{pkg: github.com/vintage-data/vintage/internal/core/alert, desc: a later part of the core}]
        below-the-catalog:
          files: ["${base-path}/{warehouse,internal}/**", "!${base-path}/internal/{check,bench}/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/vintage-data/vintage/catalog, desc: the catalog is above this package}]
          allow: [github.com/vintage-data/vintage/catalog/access, github.com/vintage-data/vintage/catalog/catalogtype]
        below-the-middle:
          files: ["${base-path}/{warehouse,catalog,internal}/**", "!${base-path}/internal/{check,bench}/**", "!$test",
            "!${base-path}/catalog/catalogtest/**"]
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
          files: ["!${base-path}/server/**", "!${base-path}/{examples,internal/bench}/**", "!$test"]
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
            - "!${base-path}/server/{cmd,internal/datafolder}/**"
            - "!${base-path}/examples/**"
          list-mode: lax
          allow: [github.com/jackc/pgx/v5/pgproto3, github.com/jackc/pgx/v5/pgtype] # The protocol's messages and values.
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
