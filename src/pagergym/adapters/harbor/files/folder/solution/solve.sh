#!/bin/sh
set -e
find /app -mindepth 1 -delete
cp -R "$(dirname "$0")/app/." /app
