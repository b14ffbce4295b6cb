"""The `mixfit` command."""

import io
import sys
import warnings
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from .. import __version__
from .._utils import DataError, FitWarning
from . import demos, fitting, predicting, presenting
from .common import clients, tell_error

_EXAMPLES = """Examples:

mixfit fit data.csv --report report.html -o model.json

mixfit predict model.json new.csv -o groups.csv
"""


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Of an option that is given twice, the parser would keep the last and say nothing."""
        given = self.make_parser(ctx).parse_args(list(args))[2]
        for option in given:
            repeatable = option.multiple or getattr(option, "is_flag", False)
            if given.count(option) > 1 and not repeatable:
                hint = "; join its terms with +" if option.name == "covariates" else ""
                ctx.fail(f"Give {option.opts[0]} only once{hint}")
        return super().parse_args(ctx, args)


app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    epilog=_EXAMPLES,
    context_settings={"help_option_names": ["--help", "-h"]},
)
_COMMANDS: dict[Callable[..., None], str] = {
    fitting.fit: fitting.EXAMPLES,
    predicting.predict: "Example: mixfit predict model.json new.csv -o groups.csv",
    predicting.sample: "Example: mixfit sample model.json -n 500 --seed 1",
    presenting.show: "Example: mixfit show model.json",
    presenting.report: "Example: mixfit report model.json data.csv -o report.html",
}
for command, examples in _COMMANDS.items():
    app.command(cls=_Command, epilog=examples)(command)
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
    warnings.filterwarnings("ignore", "Glyph .* missing from font")  # it is drawn as a box
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):  # a file is UTF-8, whatever the system's default
            encoding = None if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="mixfit", standalone_mode=False) or 0)
    except (DataError, OSError, MemoryError) as error:
        cause, status = str(error) or "there is not enough memory", 1
        if isinstance(error, OSError) and error.filename:
            cause = f"{error.filename}: {error.strerror}"
    except typer.TyperException as error:
        cause = f"{error.format_message().rstrip('.')}; see --help."
        status = 2
    finally:
        clients.close()
    tell_error(cause)
    sys.exit(status)
