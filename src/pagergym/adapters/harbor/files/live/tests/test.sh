#!/bin/sh
# The grade comes from the service that ran the episode. An unscored one writes no reward.
set -e
cp /grade/grade.json /logs/verifier/
python3 -I "$(dirname "$0")/reward.py" /grade/grade.json /logs/verifier/reward.json
