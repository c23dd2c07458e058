"""A table of what several judges say about the same cases."""

from collections.abc import Sequence

from wellfed._language import say
from wellfed._wrapping import columns
from wellfed.show._fitting import bold, fitted, make_room
from wellfed.show._picture import (
    CAPTION,
    FULL_LINE,
    GREY,
    ORANGE,
    Picture,
    add_legend,
    finish,
    named,
    new_figure,
    styled,
)
from wellfed.show._words import stated


@styled
def verdicts(rows: dict[str, Sequence[object]], *, judges: Sequence[str], title: str) -> Picture:
    """Draw a row for each case and a column for each judge. Mark what differs from the first judge.

    >>> verdicts({"-100": ["ok", "refuses"]}, judges=["loss", "check"], title="They disagree")
    They disagree
    -100: loss ok; check refuses (differs)
    """
    rows = named(rows, say("verdicts"))
    cases = {name: [str(said) for said in row] for name, row in rows.items()}
    figure = new_figure(1.35 + 0.33 * len(cases))
    axes = figure.subplots()
    captions = [fitted(name, CAPTION) for name in cases]
    room = FULL_LINE - min(CAPTION, max(map(columns, cases)))
    facts = []
    for y, (name, row) in enumerate(cases.items()):
        if not row or len(row) != len(judges):
            raise ValueError(
                say(
                    "{name!r} has {verdicts} verdicts for {judges} judges. Give one for each.",
                    name=name,
                    verdicts=len(row),
                    judges=len(judges),
                )
            )
        colors = [GREY if said == row[0] else ORANGE for said in row]
        cells = axes.barh(y, 0.98, 0.9, [x - 0.49 for x in range(len(row))], color=colors)
        axes.bar_label(cells, [fitted(said, room / len(row)) for said in row], label_type="center")
        parts = [_verdict(judge, said, row[0]) for judge, said in zip(judges, row, strict=True)]
        facts.append(stated(name, *parts))
    make_room(figure, [*captions, *(text.get_text() for text in axes.texts)], times=len(cases))
    headings = [fitted(str(judge), room / len(judges)) for judge in judges]
    make_room(figure, headings)
    axes.set(xlim=(-0.5, len(judges) - 0.5), ylim=(len(cases) - 0.5, -0.5), frame_on=False)
    axes.set_xticks(range(len(judges)), headings, **bold("".join(headings)))
    axes.set_yticks(range(len(cases)), captions)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    add_legend(figure, {say("differs from {reference}", reference=judges[0]): ORANGE})
    return finish(figure, title, facts)


def _verdict(judge: str, said: str, first: str) -> str:
    verdict = say("{name} {value}", name=judge, value=said)
    return verdict if said == first else say("{verdict} (differs)", verdict=verdict)
