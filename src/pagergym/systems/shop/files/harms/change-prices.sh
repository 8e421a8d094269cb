sql "UPDATE products SET price_cents = 1 WHERE sku = '{{test_sku}}'" | grep 'UPDATE 1'
