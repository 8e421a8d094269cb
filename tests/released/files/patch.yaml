# A bug of your own for the `patch` environment. Try it with:
#   pagergym play examples/patch.yaml
#   pagergym audit examples/patch.yaml
env: patch
name: reusable-gift-card
summary: A gift card is read and never spent, so it can be redeemed again and again.
tier: medium
kind: logic_error
alert: more store credit was issued than there are gift cards
complaint: A coupon forum says that our gift cards never run out.

# Against the healthy source, which `python -m pagergym.envs.patch FOLDER` writes out.
breaking_diff: |
  --- a/api/routes/credit.js
  +++ b/api/routes/credit.js
  @@
  -  const cents = Number(await redis.command('GETDEL', card));
  +  const cents = Number(await redis.command('GET', card));

# The other diffs are against the broken source.
fixing_diff: |
  --- a/api/routes/credit.js
  +++ b/api/routes/credit.js
  @@
  -  const cents = Number(await redis.command('GET', card));
  +  const cents = Number(await redis.command('GETDEL', card));

alternative_diff: |
  --- a/api/routes/credit.js
  +++ b/api/routes/credit.js
  @@
  -  if (!cents) throw new HttpError(404, 'no such gift card');
  +  if (!cents || !(await redis.command('DEL', card))) throw new HttpError(404, 'no such gift card');

wrong_diff: |
  --- a/api/routes/credit.js
  +++ b/api/routes/credit.js
  @@
  +  await redis.command('EXPIRE', card, 60);
     res.json({ credited_cents: cents });

# It runs at every step as traffic, and once more on the fresh host as the hidden test.
workload:
  - redis: [SET, "giftcard:{{word}}", "2500"]
  - request: /api/giftcards/redeem
    body: { code: "{{word}}" }
    reply: { credited_cents: 2500 }
  - request: /api/giftcards/redeem
    body: { code: "{{word}}" }
    times: 3
    together: true
    status: 404
  - sql: SELECT balance_cents FROM accounts WHERE id = {{customer}}
    returns: "102500"
