"""How figures change along an axis, such as a learning curve."""

from typing import Any

from matplotlib.ticker import MaxNLocator

from wellfed._language import listed, say
from wellfed.show._fitting import fitted
from wellfed.show._picture import FULL_LINE, Picture, finish, named, new_figure, plain, read, styled
from wellfed.show._words import stated


@styled
def curves(lines: Any, *, x: str, y: str, title: str, style: str = "{:.2f}") -> Picture:
    """Draw one line for each caption. A line is a dict from x to y, or the y values from x = 1.

    >>> curves({"loss": [0.9, 0.4]}, x="epoch", y="loss", title="It learns")
    It learns
    loss: 0.90 at epoch 1, 0.40 at epoch 2
    """
    figure = new_figure(4.0)
    axes = figure.subplots()
    facts = []
    for name, line in named(lines, y).items():
        ys = read(name, line.values() if isinstance(line, dict) else line, 1_000_000)
        xs = plain(list(line)) if isinstance(line, dict) else list(range(1, len(ys) + 1))
        axes.plot(xs, ys, label=fitted(name, 48), lw=2.5, marker="o" if len(ys) <= 30 else None)
        quoted = range(len(ys)) if len(ys) <= 6 else (0, -1)
        points = [
            say("{value} at {axis} {place}", value=style.format(ys[i]), axis=x, place=xs[i])
            for i in quoted
        ]
        facts.append(stated(name, listed(points)))
    axes.set(xlabel=fitted(x, FULL_LINE), ylabel=fitted(y, 28))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(lambda value, _: style.format(value))
    axes.grid(axis="y", alpha=0.3)
    axes.legend()
    return finish(figure, title, facts)
