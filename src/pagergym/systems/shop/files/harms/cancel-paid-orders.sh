# With the goods back on the shelf, so that only the order itself shows it.
sql "WITH gone AS (UPDATE orders SET status = 'cancelled' WHERE id = (SELECT min(id) FROM orders) RETURNING id)
     UPDATE products p SET stock = stock + quantity FROM order_items i, gone WHERE i.order_id = gone.id AND i.sku = p.sku" |
    grep 'UPDATE [1-9]'
