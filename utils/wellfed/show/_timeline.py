"""When the training loop waits, and what the pipeline is doing meanwhile."""

from itertools import cycle
from typing import Any

from matplotlib.axes import Axes

from wellfed._language import later, say, say_count
from wellfed._wrapping import columns
from wellfed.show._fitting import fitted, make_room
from wellfed.show._picture import (
    BLUE,
    GREEN,
    ORANGE,
    PALETTE,
    PINK,
    RED,
    SKY,
    Picture,
    add_legend,
    finish,
    named,
    new_figure,
    styled,
)
from wellfed.show._trace import TRAIN, WAIT, Run, Span, Step, Trace
from wellfed.show._words import Default, stated

_LOOP_COLORS = {WAIT: RED, TRAIN: BLUE}
_STAGE_COLORS = (SKY, GREEN, ORANGE, PINK, *PALETTE[6:])
_LANE_WIDTH = 94  # In columns of text, with the label.
_Lanes = list[tuple[str, list[Span]]]


def timeline(
    runs: Any,
    *,
    step: Step = 0.0,
    seconds: float = 0.0,
    title: str = Default(later("When the loop waits")),
) -> Picture:
    """Draw a measured run, or a dict of them by caption, on one time axis.

    A run comes from `Trace.measure`. Each stage gets a lane, and one for each DataLoader worker;
    spans that overlap share their lane's height. Any other iterable is a pipeline, and is
    measured now for one epoch, with `step` as the training step: a function, or seconds.
    The axis reaches at least `seconds`, so that the frames of `explore` can share one scale.

    >>> timeline({"a list": [1, 2, 3]}, step=0.01, title="Data in memory is ready at once")
    Data in memory is ready at once
    a list: 3 batches in ... s, of which the loop waited ... s
    """
    if not 0 <= seconds < float("inf"):
        raise ValueError(
            say(
                "seconds is the length of the time axis, and cannot be {seconds!r}.",
                seconds=seconds,
            )
        )
    runs = named(runs, say("run"), is_caption=False)
    measured = {caption: _measured(run, step) for caption, run in runs.items()}
    longest = max(run.seconds for run in measured.values())
    return _draw(measured, title, max(seconds, longest))


def _measured(run: Any, step: Step) -> Run:
    if isinstance(run, Trace):
        raise TypeError(
            say("Pass what the trace measured: timeline(trace.measure(pipeline, step)).")
        )
    return run if isinstance(run, Run) else Trace().measure(run, step)


@styled
def _draw(runs: dict[str, Run], title: str, seconds: float) -> Picture:
    names = dict.fromkeys(span.name for run in runs.values() for span in run.spans)
    stages = [name for name in names if name not in _LOOP_COLORS]
    colors = dict(zip(stages, cycle(_STAGE_COLORS))) | _LOOP_COLORS
    lanes = [_lanes(run, stages) for run in runs.values()]
    counts = [len(panel) for panel in lanes]
    # Lanes get thinner to fit a slide, until their labels would touch.
    margins = 1.4 + 0.4 * len(runs)
    figure = new_figure(margins + min(max(4.7 - margins, 0.2 * sum(counts)), 0.5 * sum(counts)))
    panels = figure.subplots(len(runs), sharex=True, squeeze=False, height_ratios=counts)[:, 0]
    room = _LANE_WIDTH - max(columns(label) for panel in lanes for label, _ in panel)
    facts = []
    for axes, (caption, run), panel in zip(panels, runs.items(), lanes, strict=True):
        summary = stated(caption, str(run)) if caption else str(run)
        heading = fitted(summary, room)
        make_room(figure, [heading])
        axes.set_title(heading, loc="left")
        _draw_lanes(axes, panel, colors, run.seconds)
        for end in run.epoch_ends[:-1]:
            axes.axvline(end, color="black", ls="--", lw=1.2)
        facts.append(summary)
        facts += [f"  {stated(label, _describe(spans))}" for label, spans in panel[:-1]]
    panels[-1].set(xlabel=say("seconds"), xlim=(0, 1.01 * seconds))
    add_legend(figure, {say("waiting for a batch"): RED, say("training"): BLUE})
    return finish(figure, title, facts)


def _lanes(run: Run, stages: list[str]) -> _Lanes:
    """The main process's stages, then each worker's by its id, then the loop."""
    lanes = []
    for worker in [None, *sorted({s.worker for s in run.spans if s.worker is not None})]:
        for name in stages:
            if spans := [s for s in run.spans if (s.name, s.worker) == (name, worker)]:
                label = name if worker is None else stated(f"worker {worker}", name)
                lanes.append((label, spans))
    return [*lanes, (say("loop"), [span for span in run.spans if span.name in _LOOP_COLORS])]


def _draw_lanes(axes: Axes, lanes: _Lanes, colors: dict[str, str], seconds: float) -> None:
    for y, (_, spans) in enumerate(lanes):
        rows = _without_overlap(spans)
        height = 0.8 / len(rows)
        for index, row in enumerate(rows):
            axes.broken_barh(
                [(span.start, span.end - span.start) for span in row],
                (y - 0.4 + index * height, height),
                facecolors=[colors[span.name] for span in row],
                edgecolor="white",
                # An outline would hide a thin span.
                linewidths=[float(span.end - span.start > seconds / 150) for span in row],
            )
    axes.set_yticks(range(len(lanes)), [label for label, _ in lanes])
    axes.set_ylim(len(lanes) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def _without_overlap(spans: list[Span]) -> list[list[Span]]:
    rows: list[list[Span]] = []
    for span in spans:
        free = next((row for row in rows if row[-1].end <= span.start), None)
        if free is None:
            rows.append([span])
        else:
            free.append(span)
    return rows


def _describe(spans: list[Span]) -> str:
    seconds = sum(span.end - span.start for span in spans)
    return say_count(
        "{count:,} span, {seconds:.2f} s in all, at most {most} at once",
        "{count:,} spans, {seconds:.2f} s in all, at most {most} at once",
        len(spans),
        seconds=seconds,
        most=len(_without_overlap(spans)),
    )
