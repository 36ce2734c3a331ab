"""The command that asks whether a search's winner is luck."""

from cosmogen_esr import chance
from cosmogen_esr.cli import display
from cosmogen_esr.cli.app import CataloguePath, Json, app
from cosmogen_esr.cli.bars import ProgressBars


@app.command
def significance(catalogue: CataloguePath, /, *, mocks: int = 200, as_json: Json = False) -> None:
    """Find how often ΛCDM data give the whole search a winner this good.

    It runs on all local cores, or under mpirun. The same command resumes it.

    Args:
        mocks: How many in all. Those of earlier calls count.
    """
    with ProgressBars() as bars:
        found = chance.significance(catalogue, mocks, progress=bars)
    if found is not None:
        from cosmogen_esr.catalogue.chance_wording import account  # needs NumPy

        display.json(found) if as_json else display.show("\n".join(account(found)))
