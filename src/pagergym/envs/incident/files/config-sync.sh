#!/bin/bash
# Put back every managed file that differs from its master copy.
set -eu
cd {{master}}
find . -type f -printf '%m:%U:%G /%P\n' | while read -r access file; do
    if ! cmp -s ".$file" "$file" || [ "$(stat -c %a:%u:%g "$file")" != "$access" ]; then
        mkdir -p "${file%/*}/"
        cp -p --remove-destination ".$file" "$file"
        echo "$(date -u +%FT%TZ) put back $file" >> /var/log/config-sync.log
    fi
done
