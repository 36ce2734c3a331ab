"""Fill in the input files and scripts of `class_templates/`."""

from pathlib import Path
from string import Template

from cosmogen_esr.engines.class_build import TEMPLATES


def write_template(name: str, target: Path, **escaped: str) -> None:
    """Write a template with its `$names` replaced. The caller escapes each for the file's kind."""
    template = Template((TEMPLATES / name).read_text(encoding="utf-8"))
    target.write_text(template.substitute(escaped), encoding="utf-8")
    if target.suffix == ".sh":
        target.chmod(0o755)
