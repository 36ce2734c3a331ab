"""Time the enumerator and the evaluator: python benchmarks/enumeration.py [MAX_COMPLEXITY]."""

import argparse
import resource

import numba
import numpy as np
from measuring import timed

from cosmogen_esr.expressions.budget import estimate
from cosmogen_esr.expressions.enumeration import enumerate_models
from cosmogen_esr.expressions.evaluation import DEFINED, FIRST_ORDER, evaluate, load, new_workspace
from cosmogen_esr.expressions.grammar import load_grammar
from cosmogen_esr.expressions.identity import independent_parameters
from cosmogen_esr.expressions.space import Prior, space_for
from cosmogen_esr.expressions.toml_files import find_toml


@numba.njit(_nrt=False)
def scan(codes, constants, samples, workspace):
    """Evaluate each model at each sample, as a fit does; return how many were viable."""
    viable = 0
    for row in range(len(codes)):
        load(codes[row], constants, workspace)
        for sample in range(len(samples)):
            viable += evaluate(samples[sample], FIRST_ORDER, workspace) == DEFINED
    return viable


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("max_complexity", type=int, nargs="?", default=10)
    parser.add_argument("--a-min", type=float, default=1e-5)
    parser.add_argument("--grammar", default="cosmogen", help="a name in grammar/, or a path")
    parser.add_argument("--eos", action="store_true", help="w = f, with priors of [-3, 3]")
    options = parser.parse_args()
    grammar = load_grammar(find_toml("grammar", options.grammar, "grammar"))
    prior = Prior(-3, 3, logarithmic=False) if options.eos else Prior(1e-5, 1e3, logarithmic=True)
    space = space_for((options.a_min, 1.0), [prior] * len(grammar.parameters), not options.eos)

    _, seconds = timed(lambda: enumerate_models(grammar, 5, space).formulas.text())
    print(f"compiling, or loading the kernels: {seconds:.1f} s")
    expected, seconds = timed(estimate, grammar, options.max_complexity, space)
    print(f"estimate, made in {seconds:.1f} s: {expected.models} models", end=", ")
    print(f"{expected.seconds:.1f} s, {expected.bytes / 1e9:.2f} GB", end=", ")
    print(f"{expected.disk / 1e9:.2f} GB of disk")
    found, seconds = timed(enumerate_models, grammar, options.max_complexity, space)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    formulas = found.formulas
    families = np.count_nonzero(found.family == np.arange(len(formulas)))
    print(f"enumeration: {seconds:.1f} s, peak {peak:.2f} GB")
    print(f"{found.trees} trees, {found.functions} functions, {len(formulas)} models", end=", ")
    print(f"{families} families; by complexity {np.bincount(formulas.complexity)[3:].tolist()}")
    ranks, seconds = timed(independent_parameters, formulas, space.up_to_factor)
    print(f"by independent parameters {np.bincount(ranks).tolist()}", end=", ")
    print(f"found in {seconds / len(formulas) * 1e6:.1f} µs a formula")
    print(f"printing: {timed(formulas.text)[1] / len(formulas) * 1e9:.0f} ns a formula")

    some = formulas[:: len(formulas) // 5000 + 1]
    workspace = new_workspace(np.geomspace(1e-14, 1, 50), some.codes.shape[1])
    scan(some.codes[:1], some.constants, space.samples, workspace)
    viable, seconds = timed(scan, some.codes, some.constants, space.samples, workspace)
    calls = len(some) * len(space.samples)
    print(f"evaluation: {seconds / calls / 50 * 1e9:.1f} ns a node, {viable / calls:.0%} viable")


if __name__ == "__main__":
    main()
