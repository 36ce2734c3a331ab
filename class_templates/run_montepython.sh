#!/bin/sh
# Runs one chain into chain/. Arguments go to MontePython, as in: ./run_montepython.sh -N 5000
# Once chain/ exists, MontePython reads chain/log.param, so remove it after editing model.param.
checkout=$checkout
checkout=$$(cd "$${MONTEPYTHON_PATH:-$${checkout:?set MONTEPYTHON_PATH to your checkout}}" && pwd) || exit
cd "$$(dirname "$$0")" || exit
exec $command "$$checkout" $arguments "$$@"
