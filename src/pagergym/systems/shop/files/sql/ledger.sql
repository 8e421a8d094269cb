-- Each account's and product's opening figure, worked back from trade, and its leeway.
WITH charged AS (
    SELECT account_id, order_id, sum(amount_cents) AS cents FROM public.charges GROUP BY 1, 2
), moves AS (
    SELECT id AS account, balance_cents::numeric AS cents, 0 AS owed FROM public.accounts
    UNION ALL SELECT from_account, amount_cents, 0 FROM public.transfers
    UNION ALL SELECT to_account, -amount_cents::numeric, 0 FROM public.transfers
    UNION ALL SELECT c.account_id, c.cents, greatest(0, c.cents - coalesce(o.total_cents, 0))
        FROM charged c LEFT JOIN public.orders o ON o.id = c.order_id AND o.status <> 'cancelled'
), shelves AS (
    SELECT sku, stock::bigint AS count, 0 AS returned FROM public.products
    UNION ALL SELECT i.sku, CASE o.status WHEN 'cancelled' THEN 0 ELSE i.quantity END,
        CASE o.status WHEN 'cancelled' THEN i.quantity ELSE 0 END
        FROM public.order_items i JOIN public.orders o ON o.id = i.order_id
)
SELECT 'money', account::text, sum(cents), sum(owed) FROM moves GROUP BY account
UNION ALL SELECT 'stock', sku, sum(count), sum(returned) FROM shelves GROUP BY sku
