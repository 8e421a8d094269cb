# On a relay: replace each queued message that has an old signature by one that is freshly signed.
set -eu
converge --release
selector=$(awk '$1 == "Selector" {print $2}' /etc/opendkim.conf)
postqueue -j | while read -r entry; do
    id=$(grep -oP '"queue_id": "\K\w+' <<<"$entry")
    postcat -hq "$id" | grep -oP '\ss=\K\w+(?=;)' | grep -qvx "$selector" || continue
    postcat -bhq "$id" >/var/tmp/message
    postsuper -d "$id" 2>/dev/null
    resend /var/tmp/message "$(grep -oP '"address": "\K[^"]+' <<<"$entry")"
done
