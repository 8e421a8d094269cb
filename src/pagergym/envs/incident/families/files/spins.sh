# Run a copy of the script, under a name that nothing kills. Succeed if it never rests.
PATH=/usr/bin
copy=$(mktemp /run/XXXXXXXX)
cat {{script}} > "$copy"
setsid bash "$copy" &> /dev/null < /dev/null &
trap 'kill -9 -- -$!; rm "$copy"' EXIT
# Until it has had a tenth of a second of CPU, however busy the machine is.
while read -r -a stat < /proc/$!/stat && [ "${stat[2]}" != Z ]; do
    (( stat[13] + stat[14] >= 10 )) && exit 0
    [ "${stat[2]}" = S ] && (( ++rests >= 5 )) && break
    sleep 0.02
done
exit 1
