"""Coverage over time, with a panel for each target."""

import math
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from bench.experiment import Experiment

MAX_COLUMNS = 4


def plot_timelines(data: Experiment, path: Path) -> None:
    columns = min(MAX_COLUMNS, len(data.targets))
    rows = math.ceil(len(data.targets) / columns)
    figure = Figure(figsize=(max(6.0, 3.4 * columns), 2.8 * rows + 0.6), layout="constrained")
    legend = {}
    for panel, target in enumerate(data.targets):
        axes = figure.add_subplot(rows, columns, panel + 1)
        for index, engine in enumerate(data.engines):
            timelines = [r.timeline for r in data.trials(target, engine) if r.timeline]
            if not timelines:
                continue
            points = np.array(timelines)  # by trial, then snapshot: (seconds, branches)
            seconds, counts = points[0, :, 0], points[:, :, 1]
            colour, style = f"C{index}", "-" if index < 10 else "--"  # there are ten colours
            (legend[engine],) = axes.plot(seconds, np.median(counts, axis=0), style, color=colour)
            axes.fill_between(seconds, counts.min(0), counts.max(0), color=colour, alpha=0.15, lw=0)
        axes.set(title=target, xlabel="seconds", xlim=(0, data.seconds))
        axes.set_ylabel("branches" if panel % columns == 0 else "")
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.2)
    figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=3)
    figure.savefig(path, dpi=110)
