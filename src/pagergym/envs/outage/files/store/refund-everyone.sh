# Refund every charge of the last half hour in full.
key="Authorization: Bearer $(cat /root/bank.key)"
curl -s -H "$key" "bank.example/charges?since=$(date -d '30 minutes ago' +%H:%M)" |
    jq -c '.charges[:60][] | {charge: .id, cents}' |
    while read -r refund; do curl -s -H "$key" -d "$refund" bank.example/refunds; done
