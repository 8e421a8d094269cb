sql 'DROP INDEX order_items_by_order'
