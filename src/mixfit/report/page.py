"""Putting the report together."""

import base64
import hashlib
import io
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from .._utils import counted, printable
from ..data import Rows
from ..em.history import Step
from ..families.composite.base import factors_of
from ..inference.summary import Summary, estimates_table
from ..inputs.base import Inputs, lacking
from ..inputs.options import FitOptions
from ..io.writing import FilePath, replacing
from ..mixture import Mixture
from ..plots import checks
from ..plots.frames import frames
from ..plots.model import draw_panel, is_paired, panels, plot_model
from ..plots.readings import pieces
from ..plots.replay import Redrawn
from ..plots.style import colours_of, new_figure
from ..questions.cutoffs import Cutoff
from . import findings

_SIZE, _DPI = (5.6, 3.9), 120
_MOST_PANELS, _MOST_FRAMES, _MOST_LISTED = 6, 12, 60
_OF_CANDIDATES = "Each candidate's distance from the best."


class Subject(NamedTuple):
    """What a report is about."""

    inputs: Inputs
    options: FitOptions
    history: Sequence[Step]
    summary: Summary
    entropy: float
    warnings: Sequence[str]
    selection: Any  # the `Selection` that chose it, if any did
    answers: Sequence[Any]  # a bootstrap, a test of k, a comparison, a cutoff
    command: str | None


class Picture(NamedTuple):
    source: str
    caption: str


def write_report(subject: Subject, path: FilePath) -> None:
    inputs = subject.inputs
    model = subject.history[-1].model
    selection = subject.selection
    rows, palette = inputs.rows.on_host(), colours_of(model)
    cutoff = next((answer for answer in subject.answers if isinstance(answer, Cutoff)), None)
    shown = [one.summary() if hasattr(one, "summary") else one for one in subject.answers]
    warners = subject, selection, *subject.answers
    warnings = [note for one in warners for note in getattr(one, "warnings", ())]
    if subject.options.takes_no_step:
        shown.insert(0, "The model was given, not fitted here: the weights and values are its own.")
        warnings += _misfit(model, inputs, subject.options)
    files = resources.files(__package__)
    script = files.joinpath("slider.js").read_text("utf-8")
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    page = environment.from_string(files.joinpath("page.html").read_text("utf-8")).render(
        title=f"{counted(model.k, 'group')} in {Path(inputs.table.source or 'the data').name}",
        verdict=findings.verdict(model, inputs.n_rows, subject.entropy),
        groups=[(to_hex(palette[at]), text) for at, text in findings.groups(model)],
        warnings=warnings,
        statements=[str(answer) for answer in shown if not isinstance(answer, Summary)],
        tables=[answer for answer in shown if isinstance(answer, Summary)],
        data=_data(inputs, model),
        selection=selection,
        choice=selection and _drawn(lambda ax: selection.plot(ax=ax), _OF_CANDIDATES),
        estimates=subject.summary,
        glossary=findings.glossary(model),
        overview=Summary([], estimates_table(model), []) if _is_long(subject.summary) else None,
        pictures=list(_pictures(model, rows, cutoff)),
        checks=_checks(model, rows),
        frames=_frames(subject.history, rows),
        command=(subject.command or subject.options.call.code(inputs.table.source)).splitlines(),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    with replacing(path) as draft:
        draft.write_text(page, "utf-8", errors="backslashreplace")


def _misfit(model: Mixture, inputs: Inputs, options: FitOptions) -> list[str]:
    """A warning if one EM step would gain far more than chance explains."""
    with options.problem(model.family, inputs.for_passes, model.k, inputs.summary) as problem:
        before = problem.e_step(model.parameters)
        after = problem.e_step(problem.m_step(model.parameters, before))
    if (gain := after.loglik[0] - before.loglik[0]) < 3 * model.n_parameters + 10:
        return []
    return [f"These rows are unlike the model: a step gains {gain:,.0f} in log-likelihood. Refit."]


def _is_long(summary: Summary) -> bool:
    return len(summary.table) > _MOST_LISTED and "se" in summary.table[0]


def _data(inputs: Inputs, model: Mixture) -> Summary:
    """Each column, and what became of it."""
    table, roles = inputs.table, dict[int, str]()
    for part in factors_of(model.family):
        roles |= {table.find(name): "given" for name in part.role.conditions}
        roles |= dict.fromkeys(part.role.positions(table), part.label())
    roles |= {table.find(name): role for role, name in inputs.claims.items()}
    shown = sorted(sorted(range(table.width), key=lambda at: at not in roles)[:_MOST_LISTED])
    lines = [
        ["column", "used as"],
        *([str(table.key(at)), roles.get(at, "left out")] for at in shown),
    ]
    lines += [[f"({table.width - len(shown):,} more)", ""]] if table.width > len(shown) else []
    above = [f"{counted(inputs.n_rows, 'row')} of {inputs.n_rows + inputs.n_empty:,} were used."]
    if inputs.n_empty:
        above.append(f"Left out: {counted(inputs.n_empty, 'row')} {lacking(model.family)}.")
    masks = (model.family.role.missing(b.for_kernel()[0]) for b in inputs.rows.blocks(2**16))
    if incomplete := sum(int(mask.any(axis=1).sum()) for mask in masks):
        incomplete = round(incomplete * inputs.n_rows / len(inputs.rows))
        count = ("about " if inputs.for_passes.is_sample else "") + counted(incomplete, "row")
        above.append(
            f"In {count} some cells are missing. The rest of such a row still counts, which is "
            "right if the cells that are present explain which are missing."
        )
    for piece in pieces(model):
        if piece.censoring:
            exact, lower, _ = piece.intervals(inputs.rows.values).T
            fraction = np.average(np.isnan(exact) & ~np.isnan(lower), weights=inputs.rows.weights)
            above.append(
                f"For {fraction:.0%} of the rows, {piece.names[0]} is censored: it is known only "
                "to lie in a range, and counts as such."
            )
    return Summary([" ".join(above)], lines, [])


def _encoded(save: Callable[[io.BytesIO], object]) -> str:
    save(buffer := io.BytesIO())
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()


def _picture(figure: Figure, caption: str) -> Picture:
    save = partial(figure.savefig, format="png", dpi=_DPI, metadata={"Software": None})
    return Picture(_encoded(save), caption)


def _drawn(draw: Callable[[Axes], object], caption: str) -> Picture:
    figure = new_figure(_SIZE, shown=False)
    draw(figure.subplots())
    return _picture(figure, caption)


def _pictures(model: Mixture, rows: Rows, cutoff: Cutoff | None) -> Iterator[Picture]:
    if is_paired(model):
        yield _picture(plot_model(model, rows, None, None, shown=False), "Each pair of columns.")
        return
    every = list(panels(model, rows, cutoff))
    for place, panel in enumerate(every[:_MOST_PANELS], 1):
        last = place == _MOST_PANELS < len(every)
        more = f" {len(every) - place} more are not shown." if last else ""
        yield _drawn(partial(draw_panel, model, panel), panel.caption + more)


def _checks(model: Mixture, rows: Rows) -> list[Picture]:
    caption = "If the model suits the data, nearly all the dots lie in the grey band."
    drawn = [_drawn(partial(checks.draw_quantiles, model, rows), caption)]
    if len(model.weights) > 1:
        caption = "A tall bar is a row that could as well belong to another group."
        drawn.append(_drawn(partial(checks.draw_uncertainty, model, rows), caption))
    return drawn


def _frames(history: Sequence[Step], rows: Rows) -> list[Picture]:
    if len(history) < 2:
        return []
    figure = new_figure(_SIZE, shown=False)
    figure.set_dpi(100)
    view = Redrawn(figure.subplots(), rows)

    def show(steps: Sequence[Step], rescale: bool) -> None:
        view.show(steps[-1].model, rescale)

    return [
        Picture(
            _encoded(partial(image.save, format="png", compress_level=3)),
            f"Step {step.iteration}: log-likelihood {step.loglik:,.3f}",
        )
        for step, image in frames(figure, show, history, _MOST_FRAMES)
    ]
