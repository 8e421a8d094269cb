#!/bin/bash
# {{what}} It holds {{lock}} until the other side confirms.
until [ -e /run/{{job}}.confirmed ]; do sleep 600; done
