#!/bin/sh
# Runs our build of CLASS on model.ini, and writes its tables to output/.
cd "$$(dirname "$$0")" && mkdir -p output && exec $program model.ini
