"""The command that lists the data sets."""

from cosmogen_esr.cli import display
from cosmogen_esr.cli.app import Json, app


@app.command
def data(*, as_json: Json = False) -> None:
    """List the data sets that a campaign can name, with their citations."""
    from cosmogen_esr.likelihoods.data_sets import REGISTRY

    if not as_json:
        display.pairs({name: f"{d.description}\n{d.citation}" for name, d in REGISTRY.items()})
        return
    display.json(
        [
            {
                "name": name,
                "description": data_set.description,
                "citation": data_set.citation,
                "has_redshifts": data_set.kind == "redshifts",
                "bibtex": data_set.bibtex,
                "sha256": data_set.files,
            }
            for name, data_set in REGISTRY.items()
        ]
    )
