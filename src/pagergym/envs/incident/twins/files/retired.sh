#!/bin/bash
# {{what}}
date >> {{evidence}}
exec sleep infinity
