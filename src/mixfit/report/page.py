"""Putting the report together."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
from markupsafe import Markup
from matplotlib.colors import to_hex

from .._utils import counted, printable
from .._utils.spelling import for_command, for_python
from ..em.history import Step
from ..inference.comparison import Comparison
from ..inference.remarks import LEFT_OUT, Remarks
from ..inference.summary import Summary, component_names, estimates_table
from ..inputs.base import Inputs
from ..inputs.options import FitOptions
from ..io.writing import FilePath, replacing
from ..mixture import Mixture
from ..plots import rows_of
from ..plots.sections import Intervals
from ..plots.style import colours_of
from ..questions.cutoffs import Cutoff
from . import findings, pictures
from .columns import data_table
from .groups import Groups, whole

_MOST_LISTED = 60  # lines of a table that are in view; a longer one opens on a click
_MOST_ESTIMATES = 20_000  # of one kind, beyond which a browser labours
_OF_CANDIDATES = "Each candidate's distance from the best."
_GIVEN = "The model was given, not fitted here: the weights and values are its own."
_NOT_CHOSEN = "The number was given, not chosen. To compare others, use select."


class Subject(NamedTuple):
    """What a report is about."""

    inputs: Inputs
    options: FitOptions
    history: Sequence[Step]
    summary: Summary  # the estimates, without remarks
    entropy: float
    warnings: Sequence[str]
    penalised: bool  # whether a prior was used
    selection: Any  # the `Selection` that chose it, if any did
    answers: Sequence[Any]  # a bootstrap, a test of k, a comparison, a cutoff
    command: str | None
    intervals: Intervals | None  # for the profile


def write_report(subject: Subject, path: FilePath) -> None:
    files = resources.files(__package__)
    script = files.joinpath("slider.js").read_text("utf-8")
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    page = environment.from_string(files.joinpath("page.html").read_text("utf-8")).render(
        **_contents(subject),
        most_listed=_MOST_LISTED,
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    with replacing(path) as draft:
        draft.write_text(page, "utf-8", errors="backslashreplace")


def _contents(subject: Subject) -> dict[str, object]:
    inputs, options, selection = subject.inputs, subject.options, subject.selection
    model, rows = subject.history[-1].model, rows_of(inputs)
    spell = for_command if (subject.command or "").startswith("mixfit ") else for_python
    said = list(subject.warnings)
    said += [note for one in subject.answers for note in getattr(one, "warnings", ())]
    said += _misfit(model, inputs, options) if options.takes_no_step else ()
    remarks, groups = Remarks.of(inputs, said, spell), Groups.of(model, inputs)
    doubted = bool(remarks.warnings)

    cutoff = next((answer for answer in subject.answers if isinstance(answer, Cutoff)), None)
    compared = [answer.name for answer in subject.answers if isinstance(answer, Comparison)]
    shown = [one.summary() if hasattr(one, "summary") else one for one in subject.answers]
    statements = [_GIVEN] if options.takes_no_step else []
    statements += [str(answer) for answer in shown if not isinstance(answer, Summary)]
    data = data_table(inputs, model, remarks.notes, compared)
    in_table = [note for note in remarks.notes if note.startswith(LEFT_OUT) and ": column " in note]
    estimates, overview = subject.summary.spelt(spell), estimates_table(model, _MOST_ESTIMATES)
    has_errors = estimates.table[0][1:4] == ["component", "estimate", "se"]
    if not has_errors:
        estimates = replace(estimates, table=overview)
    return {
        "title": f"{counted(model.k, 'group')} in {Path(inputs.table.source or 'the data').name}",
        "warnings": remarks.warnings,
        "notes": [note for note in remarks.notes if note not in in_table],
        "reasons": remarks.telling_reasons,
        "verdict": findings.verdict(model, inputs.n_rows, subject.entropy, groups.recall, doubted),
        "groups": groups,
        "headings": list(zip(component_names(model), map(to_hex, colours_of(model)), strict=False)),
        "statements": statements,
        "of_cutoff": findings.of_cutoff(cutoff) if cutoff and not np.isnan(cutoff.value) else "",
        "tables": [one.without(said).spelt(spell) for one in shown if isinstance(one, Summary)],
        "data": data,
        "why": selection.reason(doubted) if selection else spell(_NOT_CHOSEN),
        "candidates": selection and selection.summary().without(said).spelt(spell),
        "choice": selection and pictures.drawn(lambda ax: selection.plot(ax=ax), _OF_CANDIDATES),
        "estimates": estimates,
        "overview": overview if has_errors and len(estimates.table) > _MOST_LISTED else None,
        "glossary": findings.glossary(model, whole(inputs)),
        "pictures": list(pictures.of_model(model, rows, cutoff, subject.intervals)),
        "checks": pictures.of_checks(model, rows),
        "frames": pictures.of_steps(subject.history, rows, subject.penalised),
        "penalised": subject.penalised,
        "command": (subject.command or options.call.code(inputs.table.source)).splitlines(),
    }


def _misfit(model: Mixture, inputs: Inputs, options: FitOptions) -> list[str]:
    """A warning if one EM step would gain far more than chance explains."""
    with options.problem(model.family, inputs.for_passes, model.k, inputs.summary) as problem:
        before = problem.e_step(model.parameters)
        after = problem.e_step(problem.m_step(model.parameters, before))
    if (gain := after.loglik[0] - before.loglik[0]) < 3 * model.n_parameters + 10:
        return []
    return [f"These rows are unlike the model: a step gains {gain:,.0f} in log-likelihood. Refit."]
