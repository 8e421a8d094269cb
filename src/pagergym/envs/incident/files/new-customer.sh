set -e
post() { curl -fsS "https://{{domain}}/api/$1" -H "Authorization: Bearer $token" --json "$2"; }
login='{"email": "on-call@mail.example", "password": "only a test"}'
post signup "$login"
token=$(post login "$login" | jq -r .token)
post orders '{"items": [{"sku": "{{test_sku}}", "quantity": 1}]}'
post transfers '{"to": 3, "amount_cents": 100}'
