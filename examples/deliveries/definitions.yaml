connections:
  - {name: dispatch, kind: sqlite, database: dispatch, spaces: [default], expose: [{table: deliveries}]}
  - {name: finance, kind: sqlite, database: finance, spaces: [default], expose: [{table: ledger}]}

# Each source does its own counting, so that only the totals leave it.
captures:
  - name: volumes
    connection: dispatch
    query: SELECT depot, count(*) AS delivered FROM deliveries WHERE outcome = 'delivered' GROUP BY depot
    types: {depot: string, delivered: integer}
    key: [depot]
  - name: costs
    connection: finance
    query: |
      SELECT depot,
             sum(CASE account WHEN 'wages' THEN cents ELSE 0 END) AS wages,
             sum(CASE account WHEN 'fuel' THEN cents ELSE 0 END) AS fuel
      FROM ledger GROUP BY depot
    types: {depot: string, wages: integer, fuel: integer}
    key: [depot]

models:
  - name: depot_costs
    grain: one row per depot
    published: true
    sources:
      - {alias: v, table: volumes}
      - {alias: c, table: costs, parent: v, join: inner, condition: c.depot = v.depot}
    columns:
      - {name: depot, expr: v.depot, key: true}
      - {name: delivered}
      - {name: cost, expr: c.wages} # The one place that says what a cost is.

rollups:
  - name: cost_per_delivery
    model: depot_costs
    dimensions: [{name: depot}]
    measures: [{name: cents, expr: sum(cost) / sum(delivered)}]

derived:
  - name: network_cost_per_delivery
    sql: SELECT sum(cost) / sum(delivered) AS cents FROM depot_costs
