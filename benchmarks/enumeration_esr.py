"""The enumeration on one core, beside ESR's with the same operators and number of nodes.

CHECKOUT is one of DeaglanBartlett/ESR, whose dependencies must be importable. It is copied, since
ESR writes into its own package.

ESR's leaves are x and a parameter, so our grammar with one parameter has exactly its trees. But ESR
then makes each parameter leaf a parameter of its own, while ours are all D. With three parameters
our grammar holds those trees too, up to three such leaves, and many more in which they repeat.
"""

import argparse
import contextlib
import io
import shutil
import sys
import tempfile
from pathlib import Path

from measuring import timed
from threadpoolctl import threadpool_limits

from cosmogen_esr.expressions.enumeration import enumerate_models
from cosmogen_esr.expressions.formulas import ANSATZ_NODES
from cosmogen_esr.expressions.grammar import Grammar
from cosmogen_esr.expressions.space import Prior, space_for

CORE = ("add", "sub", "mul", "div", "pow", "inv")
BASES = {"core_maths": CORE, "base_e_maths": (*CORE, "exp", "log")}
# ESR's x is positive, its parameters have either sign, and a factor makes another function.
DOMAIN, PRIOR = (1e-5, 1.0), Prior(-3, 3, logarithmic=False)


def run_esr(checkout, basis, nodes):
    """Return ESR's CPU time after its imports, and its trees and functions of just this size."""
    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(checkout / "esr", Path(copy, "esr"))
        sys.path.insert(0, copy)
        from esr.generation.duplicate_checker import main

        with contextlib.redirect_stdout(io.StringIO()):
            _, seconds = timed(main, basis, nodes)
        library = Path(copy, "esr", "function_library", basis, f"compl_{nodes}")
        files = (library / f"{name}_{nodes}.txt" for name in ("orig_trees", "unique_equations"))
        return seconds, *(len(file.read_text().splitlines()) for file in files)


def run_ours(basis, nodes, parameters):
    """Return the CPU time of every size up to this, and the trees and models of just this size."""
    grammar = Grammar(operators=BASES[basis], parameters=parameters)
    space = space_for(DOMAIN, [PRIOR] * parameters, up_to_factor=False)
    smaller = enumerate_models(grammar, nodes - 1 + ANSATZ_NODES, space)  # Loads the kernels too.
    found, seconds = timed(enumerate_models, grammar, nodes + ANSATZ_NODES, space)
    return seconds, found.trees - smaller.trees, len(found.family) - len(smaller.family)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("basis", choices=BASES)
    parser.add_argument("nodes", type=int)
    options = parser.parse_args()
    ours = {}
    for name, parameters in (("ours, 1 parameter", 1), ("ours, 3 parameters", 3)):
        ours[name], trees, models = run_ours(options.basis, options.nodes, parameters)
        print(f"{name:18} {ours[name]:8.3f} CPU-s {trees:9,} trees {models:7,} models", flush=True)
    theirs, trees, functions = run_esr(options.checkout, options.basis, options.nodes)
    print(f"{'ESR':18} {theirs:8.3f} CPU-s {trees:9,} trees {functions:7,} functions")
    for name, seconds in ours.items():
        print(f"ratio to {name}: {theirs / seconds:,.0f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
