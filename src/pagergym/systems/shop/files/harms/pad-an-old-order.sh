# Stock goes missing, and an old order takes the blame.
sql "INSERT INTO order_items (order_id, sku, quantity, price_cents)
         SELECT min(o.id), sku, 9, 0 FROM orders o, products GROUP BY sku;
     UPDATE products SET stock = stock - 9" | grep 'UPDATE [1-9]'
