#!/bin/bash
# {{what}}
date >> {{evidence}}
