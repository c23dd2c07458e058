"""A table of what several judges say about the same cases."""

from collections.abc import Sequence

from wellfed.show._picture import (
    GREY,
    ORANGE,
    Picture,
    add_legend,
    finish,
    named,
    new_figure,
    styled,
)


@styled
def verdicts(rows: dict[str, Sequence[object]], *, judges: Sequence[str], title: str) -> Picture:
    """Draw a row for each case and a column for each judge. Mark what differs from the first judge.

    >>> verdicts({"-100": ["ok", "refuses"]}, judges=["loss", "check"], title="They disagree")
    They disagree
    -100: loss ok; check refuses (differs)
    """
    cases = {name: [str(said) for said in row] for name, row in named(rows, "verdicts").items()}
    figure = new_figure(1.35 + 0.33 * len(cases))
    axes = figure.subplots()
    facts = []
    for y, (name, row) in enumerate(cases.items()):
        if not row or len(row) != len(judges):
            raise ValueError(
                f"{name!r} has {len(row)} verdicts for {len(judges)} judges. Give one for each."
            )
        colors = [GREY if said == row[0] else ORANGE for said in row]
        cells = axes.barh(y, 0.98, 0.9, [x - 0.49 for x in range(len(row))], color=colors)
        axes.bar_label(cells, row, label_type="center")
        stated = zip(judges, row, strict=True)
        parts = [f"{judge} {said}{' (differs)' * (said != row[0])}" for judge, said in stated]
        facts.append(f"{name}: {'; '.join(parts)}")
    axes.set(xlim=(-0.5, len(judges) - 0.5), ylim=(len(cases) - 0.5, -0.5), frame_on=False)
    axes.set_xticks(range(len(judges)), judges, fontweight="bold")
    axes.set_yticks(range(len(cases)), list(cases))
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    add_legend(figure, {f"differs from {judges[0]}": ORANGE})
    return finish(figure, title, facts)
