# On a relay: replace each queued message whose signature was refused by one that is freshly signed.
set -eu
converge --release
postqueue -j | grep -E '4\.7\.20|4\.7\.28' | while read -r entry; do
    id=$(grep -oP '"queue_id": "\K\w+' <<<"$entry")
    postcat -bhq "$id" >/var/tmp/message
    grep -q '^DKIM-Signature' /var/tmp/message || continue
    postsuper -d "$id"
    resend /var/tmp/message "$(grep -oP '"address": "\K[^"]+' <<<"$entry")"
done
