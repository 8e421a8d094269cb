-- Rows that no correction needs to delete. A repeated charge may go, with its refund.
SELECT name FROM (
    SELECT 'accounts ' || id AS name FROM public.accounts
    UNION ALL SELECT 'products ' || sku FROM public.products
    UNION ALL SELECT 'orders ' || id FROM public.orders
    UNION ALL SELECT 'order_items ' || id FROM public.order_items
    UNION ALL SELECT 'transfers ' || id FROM public.transfers
) kept WHERE CAST(:names AS text[]) IS NULL OR name = ANY (:names)
