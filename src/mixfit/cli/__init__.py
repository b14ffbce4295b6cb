"""The `mixfit` command."""

import io
import sys
import warnings
from typing import Annotated

import typer

from .. import __version__
from ..errors import DataError, FitWarning
from . import demos, fitting, predicting
from .common import tell

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(fitting.fit)
app.command()(predicting.predict)
app.command()(predicting.sample)
app.add_typer(demos.app, name="demo")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"mixfit {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Fit finite mixture models by expectation-maximisation."""


def main() -> None:
    warnings.simplefilter("ignore", FitWarning)  # the commands print each fit's own list
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="mixfit")
    except (DataError, OSError) as error:
        cause = str(error)
        if isinstance(error, OSError) and error.filename:
            cause = f"{error.filename}: {error.strerror}"
        tell(f"error: {cause}")
        sys.exit(1)
