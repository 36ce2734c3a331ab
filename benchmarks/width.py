"""Every command and Python call on a small and a large input, of kinds that no campaign ships.

Usage: python benchmarks/width.py [WORD ...]

With words, only the cases whose name holds one are run. Each runs in a fork of a process that has
loaded the libraries and kernels, so start-up hides no growth. Nothing here calls CLASS, and
it needs Linux.
"""

import contextlib
import ctypes
import gc
import io
import multiprocessing
import resource
import sys
import tempfile
import time
import uuid
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
from browsing import grow

import cosmogen_esr as esr
from cosmogen_esr.cli.main import main as command_line
from cosmogen_esr.report.page import write_report

GRAMMARS = {
    "roots": 'operators = ["add", "sub", "mul", "div", "sqrt", "tanh"]\nconstants = [1, 2]',
    "three": 'operators = ["add", "mul", "pow"]\nparameters = 3',
}
CAMPAIGN = """
grammar = "{grammar}"
ansatz = "{ansatz}"
max_complexity = 7
data = [{data}]
rank_by = "description_length"
refine.generations = 0
confirm.top = 0
evolve.offspring = 20
[parameters]
D = {{ min = -2, max = 2 }}
h = {{ min = 0.55, max = 0.90 }}
omega_cdm = {{ min = 0.08, max = 0.16 }}
"""
FORMULA = "1 + D*sqrt(a)"
CATALOGUE_ROWS, TABLE_ROWS, CORRELATED_ROWS = (20_000, 200_000), (1000, 10_000), (316, 1000)


def write_campaign(name, grammar="roots", ansatz="fluid", data='"desi-dr2", "chronometers"'):
    text = CAMPAIGN.format(grammar=f"{grammar}.grammar", ansatz=ansatz, data=data)
    Path(f"{name}.toml").write_text(text)


def write_table(rows):
    """Write measurements of H, scattered about ΛCDM, and a covariance in both of its layouts."""
    random = np.random.default_rng(0)
    z = np.sort(random.uniform(0.01, 2.5, rows))
    values = random.normal(68 * np.sqrt(0.31 * (1 + z) ** 3 + 0.69), 10)
    lines = (f"{at:.5f},H,{value:.3f},10\n" for at, value in zip(z, values, strict=True))
    Path(f"{rows}.csv").write_text("z,quantity,value,error\n" + "".join(lines))
    write_campaign(f"table-{rows}", data=f'{{ file = "{rows}.csv" }}')
    if rows in CORRELATED_ROWS:
        matrix = 90 * np.eye(rows) + 10 * np.exp(-np.abs(z[:, None] - z))
        Path(f"{rows}.flat").write_text("\n".join([str(rows), *map(str, matrix.round(5).flat)]))
        np.savetxt(f"{rows}.square", matrix, "%.5f")
        for layout in ("square", "flat"):
            data = f'{{ file = "{rows}.csv", covariance = "{rows}.{layout}" }}'
            write_campaign(f"{layout}-{rows}", data=data)


def command(line, n=None):
    """Run a command, in which {n} is the size of the input and {new} is an unused path."""
    words, errors = line.format(n=n, new=uuid.uuid4().hex).split(), io.StringIO()
    # A run's report is left out, since that has its own case.
    report = mock.patch(
        "cosmogen_esr.report.page.write_report",
        wraps=write_report if words[0] == "report" else None,
    )
    try:
        with report, contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(errors):
            command_line(words)
    except SystemExit:
        sys.exit(f"{line}: {errors.getvalue()}")


def prepare():
    """Write the inputs. This also loads all that the cases use."""
    for name, text in GRAMMARS.items():
        Path(f"{name}.grammar").write_text(text)
    write_campaign("roots")
    write_campaign("eos", ansatz="eos")
    write_campaign("three", "three", "eos")
    for rows in {*TABLE_ROWS, *CORRELATED_ROWS}:
        write_table(rows)
    command("run eos.toml --set max_complexity=5 --output eos")
    command("run three.toml --set max_complexity=7 --output three")
    command("run roots.toml --set max_complexity=8 --output roots")
    for models in (100, 1000):
        command(f"evolve roots.toml --set evolve.models={models} --output evolved-{models}")
    for rows in CATALOGUE_ROWS:
        grow("roots", rows, f"{rows}.h5")
    command("report eos --output eos.html")
    command("landscape roots -n 10")
    command("export roots -n 1 --output one.csv")
    command("find roots sin(a+D)")


def fit_long(nodes):
    terms = "".join(f" + a**{k + 1}/{k + 9}" for k in range((nodes - 6) // 6))
    esr.fit(FORMULA + terms, "roots.toml", engine="fast")


def history(name, points):
    getattr(esr.open_catalogue("eos").row(5), name)(np.linspace(0.1, 1, points))


def models_of(name):
    return lambda n: esr.open_catalogue(f"{name}-{n}").header.counts["models"]


# By what the size counts, the small and the large n, and how the count follows from n.
CASES = {
    **{
        ("models", sizes, models_of(name)): {
            f"run, {name}": f"run {name}.toml --set max_complexity={{n}} --output {name}-{{n}}"
        }
        for name, sizes in (("roots", (6, 8)), ("eos", (6, 8)), ("three", (7, 9)))
    },
    ("rows", TABLE_ROWS, int): {
        "run, own table": "run table-{n}.toml --output {new}",
        "fit, own table": "fit 1+D*a --campaign table-{n}.toml --engine fast",
        "evaluate, own table": "evaluate 1+D*a --campaign table-{n}.toml --engine fast "
        "--at D=0.3 h=0.7 omega_cdm=0.12",
        "export, own table": "export 1+D*a --campaign table-{n}.toml --output {new}",
    },
    ("entries", CORRELATED_ROWS, np.square): {
        "fit, square covariance": "fit 1+D*a --campaign square-{n}.toml --engine fast",
        "fit, flat covariance": "fit 1+D*a --campaign flat-{n}.toml --engine fast",
    },
    ("nodes", (12, 120), int): {"fit(), long formula": fit_long},
    ("models", (100, 1000), int): {
        "evolve": "evolve roots.toml --set evolve.models={n} --output {new}",
        "rescore": "rescore roots --all -n {n} --output {new}",
        "lineage": "lineage evolved-{n} --output {new}.graphml",
        "landscape": "landscape roots -n {n}",
        "top -n": "top 20000.h5 --all -n {n}",
        "top -n --json": "top 20000.h5 --all -n {n} --json",
    },
    ("models", (20, 200), int): {"export, LaTeX": "export roots --all -n {n} --format latex"},
    ("models", CATALOGUE_ROWS, int): {
        "info": "info {n}.h5",
        "top": "top {n}.h5",
        "top --where": "top {n}.h5 --where abs(w0+1)>0.2",
        "top --contains": "top {n}.h5 --contains tanh(a)",
        "pareto": "pareto {n}.h5",
        "show": "show {n}.h5 50",
        "find": "find {n}.h5 D+sqrt(a)",
        "find, absent": "find {n}.h5 sin(a+D)+2",
        "export, CSV": "export {n}.h5 --output {new}.csv",
        "export, BibTeX": "export {n}.h5 --format bibtex",
        "compare": "compare {n}.h5 evolved-1000",
        "figures": "figures {n}.h5 --output {new} --format svg",
        "report": "report {n}.h5 --output {new}.html",
        "frame()": lambda n: esr.open_catalogue(f"{n}.h5").frame(),
    },
    ("points", (2000, 20_000), int): {f"Row.{x}()": partial(history, x) for x in ("w", "rho")},
}


def measured(task, n):
    """Return the CPU time of a task, and the most memory that it added, in MB."""
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()

    def child():
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
        command(task, n) if isinstance(task, str) else task(n)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        results.put((time.process_time() - before[1], (peak - before[0]) / 1024))

    process = context.Process(target=child)
    process.start()
    process.join()
    return (np.nan, np.nan) if process.exitcode else results.get()


def main(words):
    prepare()
    gc.freeze()
    ctypes.CDLL(None).malloc_trim(0)  # or the cases would reuse freed memory, and seem to add none
    print("| case | small | large | ratio | CPU-s | ratio | added MB | ratio |")
    print("|---|---|---|---|---|---|---|---|")
    for (unit, sizes, count), tasks in CASES.items():
        for name, task in tasks.items():
            if words and not any(word in name for word in words):
                continue
            (quick, lean), (slow, fat) = (measured(task, n) for n in sizes)
            small, large = map(count, sizes)
            print(
                f"| {name} | {small:,} | {large:,} {unit} | {large / small:.0f} "
                f"| {quick:.2f}, {slow:.2f} | {slow / quick:.1f} "
                f"| {lean:.0f}, {fat:.0f} | {fat / lean:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main(sys.argv[1:])
