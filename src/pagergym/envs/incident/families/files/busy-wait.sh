#!/bin/bash
# For the move from the old shop system: wait for its export, then announce it.
until [ -e /run/legacy-export.done ]; do
    :
done
logger "the export from the old system has arrived"
