"""How far a contagion has spread in each class, over time."""

import numpy as np
from matplotlib.axes import Axes

from hyperjit.studies.contagion import Contagion
from hyperjit.views import marks, style
from hyperjit.views.plots import draw


@draw.register
def _(result: Contagion, ax: Axes) -> None:
    moments = result.record.times[np.isfinite(result.record.times)]
    if not moments.any():
        style.no_data(ax, "nobody but the seeds was infected")
        return
    # The last few infections come very late, and would squeeze the rest.
    times = np.linspace(0, np.quantile(moments[moments > 0], 0.98), 200)
    shares, sizes = result.prevalence(times), result.labels.class_sizes
    shown = marks.heaviest(sizes, len(style.PALETTE))
    for index, code in enumerate(shown):
        name = style.plain(result.labels.classes[code])
        ax.plot(times, shares[:, code], color=style.colour(index), label=name)
    ax.set(xlim=(0, times[-1]), ylim=(0, 1))
    note = marks.selection_note(len(shown), result.labels.classes)
    style.finish(ax, "time", "share of the class ever infected", "Contagion", note)
