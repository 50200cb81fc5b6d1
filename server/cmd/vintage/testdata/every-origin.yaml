# With the demo's sample, this makes a table of every origin.
connections:
  - name: shop
    kind: sqlite
    url: shop.sqlite
    spaces: [default]
    expose: [{table: ovens}]

captures:
  - name: oven_log
    connection: shop
    query: SELECT id, degrees FROM ovens
    mode: append

views:
  - name: hot_ovens
    sources: [{table: ovens}]
    columns: [{name: id}]
    filters: [degrees > 200]

datasets:
  - name: everything
    description: A table of every stored origin, about a made-up bakery.
    license: {id: CC0-1.0}
    creators: [{name: The Vintage project}]
    members: [every_type, orders, oven_log, sales, revenue_by_category, category_summary, waste]
