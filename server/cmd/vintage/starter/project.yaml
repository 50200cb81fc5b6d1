# The name tells apply --prune which definitions are this project's, in any clone.
project: PROJECT_NAME

files:
  - {name: orders, path: data/orders.csv, key: [id]}
  - {name: customers, path: data/customers.csv, key: [id]}

datasets:
  - name: shop
    members: [sales, sales_by_town, best_town]
