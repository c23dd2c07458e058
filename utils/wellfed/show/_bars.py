"""A few figures side by side."""

from collections.abc import Collection

from wellfed.show._picture import BLUE, ORANGE, Picture, finish, named, new_figure, styled


@styled
def bars(
    values: dict[str, float],
    *,
    axis: str,
    title: str,
    style: str = "{:.2f}",
    highlight: Collection[str] = (),
) -> Picture:
    """Draw one bar for each value. `axis` names the quantity, and `style` formats a value.

    >>> bars({"before": 0.5, "after": 0.8}, axis="accuracy", title="A gain", style="{:.0%}")
    A gain
    accuracy: before 50%; after 80%
    """
    lengths = {name: float(value) for name, value in named(values, "value").items()}
    figure = new_figure(1.3 + 0.5 * len(lengths))
    axes = figure.subplots()
    colors = [ORANGE if name in highlight else BLUE for name in lengths]
    drawn = axes.barh(list(lengths), list(lengths.values()), color=colors, height=0.7)
    axes.bar_label(drawn, [style.format(value) for value in lengths.values()], padding=5)
    axes.set(xlabel=axis, xmargin=0.15, xticks=[])
    axes.spines["bottom"].set_visible(False)
    axes.invert_yaxis()
    figures = "; ".join(f"{name} {style.format(value)}" for name, value in lengths.items())
    return finish(figure, title, [f"{axis}: {figures}"])
