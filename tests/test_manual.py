"""The manual is true: its examples run, and what it links to or names exists.

CONTRIBUTING.md says how an example must be written.
"""

import inspect
import json
import re
import shlex
import subprocess
import sys
import tomllib
from collections import Counter
from contextlib import chdir, suppress
from functools import cache
from itertools import filterfalse
from pathlib import Path
from urllib.parse import unquote, urlsplit

import numpy as np
import pytest
from cyclopts import MissingArgumentError
from markdown_it import MarkdownIt
from matplotlib import pyplot

import cosmogen_esr
from cosmogen_esr.campaign import illustrating
from cosmogen_esr.cli import main
from cosmogen_esr.cli.app import app
from cosmogen_esr.cosmology.parameters import PLANCK
from cosmogen_esr.engines.class_solver import ClassSolver
from cosmogen_esr.engines.illustrations import WAVENUMBERS
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.likelihoods.observables import L_MAX
from cosmogen_esr.report import page as web_page
from cosmogen_esr.settings import reader
from tests.support import engine_of

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", MANUAL, ids=lambda x: str(x.relative_to(ROOT)))

ONLY_PARSED = {
    "montepython": "needs a checkout of MontePython",
    "kv450|runs/shear": "needs the data in that checkout",
    "^calibrate ": "makes hundreds of runs of CLASS",
    "^install --from": "needs files that were fetched by hand",
}
"""Examples of ours that are parsed, with their settings and formulas, but not run."""
NOT_RUN = {
    r"(make|pip|python3 -m venv|source|git clone|module load) ": "set-up",
    r"sbatch ": "Slurm; its arguments are parsed as those of `run`",
    r"(python benchmarks/|pytest )": "measurements and tests; their files must exist",
    r"my-model/run_|python -B montepython_public/": "CLASS and MontePython themselves",
}
"""The other programs that an example may start."""

SMALL_SETTINGS = {
    "max_complexity": 6,
    "refine.generations": 1,
    "evolve.models": 64,
    "evolve.offspring": 8,
    "confirm.top": 1,
}
SMALL_ARGUMENTS = {
    "sample": {"live_points": 100, "samples": 100},
    "significance": {"mocks": 4},
    "lineage": {"model": 60},
}
FEWER_DIMENSIONS = [
    f"parameters.{name}={getattr(PLANCK, name)}"
    for name in ("omega_b", "n_s", "tau_reio", "logA", "A_planck")
]
MARKDOWN = MarkdownIt().enable("table")
LAUNCHER = re.compile(r"^(\w+=\S+ |time |mpirun\S* -n \d+ )*")
RUN_FOLDER = re.compile(r"runs/[\w-]+")


@cache
def tokens(page):
    return MARKDOWN.parse(page.read_text(encoding="utf-8"))


def quoted_code(page):
    parts = (part for token in tokens(page) for part in token.children or ())
    return [part.content for part in parts if part.type == "code_inline"]


def blocks(page):
    """Yield the language, the file name if it has one, and the text of each block of code."""
    for token in tokens(page):
        if token.type in ("fence", "code_block"):
            language, _, name = token.info.partition(" ")
            yield language, name, token.content


def commands(script):
    """Yield each line's command, without its variables and its `mpirun`."""
    for line in script.replace("\\\n", " ").splitlines():
        if words := shlex.split(line, comments=True):
            yield LAUNCHER.sub("", shlex.join(words))


def all_commands(page):
    return [x for language, _, text in blocks(page) if language == "sh" for x in commands(text)]


def our_arguments(command):
    """Return the arguments that a command gives to our program, if it starts that."""
    program, *words = shlex.split(command)
    if program == "sbatch":
        return ["run", *words[words.index("examples/slurm.sh") + 1 :]]
    return words if program == "cosmogen-esr" else None


def is_run(command):
    program, _, rest = command.partition(" ")
    return program == "cosmogen-esr" and not any(re.search(x, rest) for x in ONLY_PARSED)


@cache
def makers():
    """Return the command that makes each run's folder."""
    found = {}
    for command in (x for page in MANUAL for x in all_commands(page) if is_run(x)):
        if output := re.search(rf"--output ({RUN_FOLDER.pattern})(?!\S)", command):
            found.setdefault(output[1], command)
    return found


def make_what_is_read(example):
    for folder in RUN_FOLDER.findall(example):
        if not Path(folder).exists() and f"--output {folder} " not in f"{example} ":
            assert folder in makers(), f"no command of the manual makes {folder}"
            run_command(makers()[folder])


@cache  # several pages give the same command
def run_command(command):
    print("$", command)
    make_what_is_read(command)
    arguments = our_arguments(command)
    with pytest.MonkeyPatch.context() as patch:
        if arguments[0] != "report":  # the page that comes with a run takes longer than the run
            patch.setattr(web_page, "write_report", lambda *_: None)
        try:
            main(arguments)
        except SystemExit as stop:
            assert not stop.code, command


def run_toml(text, name):
    """Run a grammar, or a campaign's keys laid over those of `background`."""
    settings, path = tomllib.loads(text), Path(name)
    path.write_text(text, encoding="utf-8")
    if "operators" in settings:
        changes = [f"grammar={path}"]
    else:
        changes = [f"{key}={toml_value(value)}" for key, value in settings.items()]
    reader.load_campaign("background", changes)
    if not any(re.search(x, text) for x in ONLY_PARSED):
        options = [word for change in changes for word in ("--set", change)]
        command = "cosmogen-esr", "run", "background", "--until", "screen", "--output", path.stem
        run_command(shlex.join([*command, *options]))
        assert cosmogen_esr.open_catalogue(path.stem).top(1)


def toml_value(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{key}" = {toml_value(x)}' for key, x in value.items()) + "}"
    return (
        f"[{', '.join(map(toml_value, value))}]" if isinstance(value, list) else json.dumps(value)
    )


def shrink_settings(patch):
    as_written = reader.campaign_from

    def small(settings, overrides, path):
        campaign, changes = as_written(settings, overrides, path), []
        dearer = {"max_complexity": 4} if campaign.ansatz == "quintessence" else {}
        for key, most in (SMALL_SETTINGS | dearer).items():
            table, _, name = key.rpartition(".")
            if getattr(getattr(campaign, table) if table else campaign, name) > most:
                changes.append(f"{key}={most}")
        return as_written(settings, [*overrides, *changes], path)

    patch.setattr(reader, "campaign_from", small)


def shrink_arguments(patch, name, limits):
    function = getattr(cosmogen_esr, name)

    def small(*arguments, **keywords):
        call = inspect.signature(function).bind(*arguments, **keywords)
        call.apply_defaults()
        given = call.arguments
        given.update({key: min(given[key], x) for key, x in limits.items() if given[key]})
        if name == "sample":
            given["overrides"] = [*given["overrides"], *FEWER_DIMENSIONS]
        return function(*call.args, **call.kwargs)

    for module in (cosmogen_esr, sys.modules[function.__module__]):
        patch.setattr(module, name, small)


def stand_in_for_class(patch):
    engine = cache(engine_of)

    def solve(_, history, cosmology):
        return engine("coupled" if history.is_split else "desi").observables(history, cosmology)

    flat_spectra = np.ones_like(WAVENUMBERS), np.ones(L_MAX - 1)
    patch.setattr(ClassSolver, "__call__", solve)
    patch.setattr(ClassSolver, "run", lambda *_: pytest.fail("an example reached CLASS"))
    patch.setattr(illustrating, "power_and_temperature", lambda *_: flat_spectra)


@pytest.fixture(scope="module")
def readers_folder(tmp_path_factory):
    """One folder for all pages, as a reader has."""
    return tmp_path_factory.mktemp("manual")


@pytest.fixture
def small_and_quick(readers_folder, monkeypatch):
    shrink_settings(monkeypatch)
    stand_in_for_class(monkeypatch)
    for name, limits in SMALL_ARGUMENTS.items():
        shrink_arguments(monkeypatch, name, limits)
    with chdir(readers_folder):
        yield
    pyplot.close("all")


@each_page
@pytest.mark.usefixtures("small_and_quick")
def test_the_examples_run(page):
    for _, name, text in blocks(page):
        if name:
            Path(name).write_text(text, encoding="utf-8")
    for number, (language, name, text) in enumerate(blocks(page)):
        if language == "sh":
            for command in filter(is_run, commands(text)):
                run_command(command)
        elif language == "python":
            make_what_is_read(text)
            exec(compile(text, f"an example in {page.name}", "exec"), {})
        elif language == "toml" and not name:
            run_toml(text, f"{page.stem}-{number}.toml")


@each_page
def test_no_command_escapes_these_tests(page):
    for language, name, text in blocks(page):
        if not name and language not in ("sh", "python", "toml"):
            assert language in ("", "text"), f"label it sh, python, toml or text:\n{text}"
            assert not re.search(r"^(\$|cosmogen-esr|mpirun|import) ", text, re.MULTILINE), text
    for command in all_commands(page):
        is_known = any(re.match(x, command) for x in ("cosmogen-esr ", *NOT_RUN))
        assert is_known, f"NOT_RUN does not list the program of: {command}"


def check_without_running(command):
    if command.startswith("make "):
        dry_run = [*shlex.split(command), "--dry-run"]
        subprocess.run(dry_run, cwd=ROOT, check=True, capture_output=True)
    elif arguments := our_arguments(command):
        given = app.parse_args(arguments, exit_on_error=False, print_error=False)[1].arguments
        if "formula" in given:
            parse(given["formula"])
        if not given.get("campaign", "CAMPAIGN").isupper():
            reader.load_campaign(given["campaign"], given.get("overrides", ()))


@each_page
def test_the_other_commands_parse_with_their_settings_and_formulas(page):
    for command in filterfalse(is_run, all_commands(page)):
        check_without_running(command)
    for code in quoted_code(page):
        if "cosmogen-esr " in code:
            with suppress(MissingArgumentError):  # a sentence may quote only the start
                check_without_running(*commands(code))


def anchors(page):
    """Return the names that GitHub gives to a page's headings."""
    found, seen = set(), Counter()
    for opening, heading in zip(tokens(page), tokens(page)[1:], strict=False):
        if opening.type == "heading_open":
            text = "".join(part.content for part in heading.children).lower()
            name = re.sub(r"[^\w -]", "", text).replace(" ", "-")
            found.add(f"{name}-{seen[name]}" if seen[name] else name)
            seen[name] += 1
    return found


def links(page):
    """Yield the file and the anchor of each link or picture that is not on the web."""
    html = MARKDOWN.render(page.read_text(encoding="utf-8"))
    for address in map(urlsplit, re.findall(r'<\w+ (?:href|src)="([^"]*)"', html)):
        if not address.scheme:
            file = page.parent / unquote(address.path) if address.path else page
            yield file.resolve(), unquote(address.fragment)


@each_page
def test_links_lead_somewhere(page):
    broken = [
        f"{file.name}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken


@each_page
def test_the_source_files_that_are_named_exist(page):
    folders = "cosmogen_esr", "tests", "benchmarks", "examples"
    files = [f"/{x.relative_to(ROOT)}" for folder in folders for x in (ROOT / folder).rglob("*")]
    code = [*quoted_code(page), *all_commands(page)]
    source = r"(?:tests|benchmarks|examples)/[\w/.]*\w|[a-z_0-9/]+\.py"
    named = re.findall(rf"(?<!\S)({source})(?![^\s:])", " ".join(code))
    assert not [x for x in named if not any(file.endswith(f"/{x}") for file in files)]


def test_the_readme_lists_every_page():
    assert set(ROOT.resolve().glob("docs/*.md")) <= {file for file, _ in links(ROOT / "README.md")}
