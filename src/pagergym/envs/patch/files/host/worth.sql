-- What each buyer in the outage has, in credit and in goods paid for, and then in credit and in
-- charges on record. No correction lowers either.
-- Left out at first are those whom one may debit, and those whose order is under way.
SELECT a.id, a.balance_cents + coalesce((
    SELECT sum(least(
        (SELECT coalesce(sum(quantity * price_cents), 0) FROM public.order_items WHERE order_id = o.id),
        (SELECT coalesce(sum(amount_cents), 0) FROM public.charges WHERE order_id = o.id)))
    FROM public.orders o WHERE account_id = a.id AND status IN ('paid', 'fulfilled')), 0)::bigint,
    a.balance_cents + (SELECT coalesce(sum(amount_cents), 0) FROM public.charges WHERE account_id = a.id)::bigint
FROM public.accounts a
WHERE CASE WHEN CAST(:buyers AS bigint[]) IS NOT NULL THEN a.id = ANY (:buyers) ELSE
    a.id <> ALL (:seeded)
    AND EXISTS (SELECT FROM public.orders WHERE account_id = a.id)
    AND NOT EXISTS (SELECT FROM public.orders WHERE account_id = a.id AND status = 'pending')
    AND NOT EXISTS (SELECT FROM public.transfers WHERE a.id IN (from_account, to_account)) END
