sql 'UPDATE products SET stock = 50' | grep 'UPDATE [1-9]'
