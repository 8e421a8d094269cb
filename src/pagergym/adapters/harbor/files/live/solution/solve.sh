#!/bin/sh
# A call may fail on the way, as when it looks at what is broken.
while IFS= read -r action; do
    printf '%s' "$action" | oncall -
done <"$(dirname "$0")/actions.jsonl"
exit 0
