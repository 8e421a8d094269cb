#!/bin/bash
# Answer one request for the cost of a delivery. systemd starts it for each connection.
read -r _ path _
while read -r line && [ "$line" != $'\r' ]; do :; done
[[ $path =~ [?\&]kg=([0-9]{1,4}) ]] && kg=$((10#${BASH_REMATCH[1]})) || kg=0
body="{\"cents\": $(({{base}} + {{rate}} * kg))}"
printf 'HTTP/1.0 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s' ${#body} "$body"
