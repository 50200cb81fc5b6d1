/*
description: The town with the most revenue.
key: [town]
*/
SELECT town, revenue FROM sales_by_town ORDER BY revenue DESC, town LIMIT 1
