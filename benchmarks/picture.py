"""Score against time."""

from pathlib import Path

import pandas as pd


def score_against_time(leads: pd.DataFrame, seconds: pd.DataFrame, path: Path) -> None:
    from matplotlib.figure import Figure

    figure, floor = Figure(figsize=(7.5, 4.4), layout="constrained"), -0.08
    axes = figure.subplots()
    for tool in leads:
        dots = axes.scatter(seconds[tool], leads[tool].clip(lower=floor), s=12, alpha=0.45, linewidths=0)
        colour = dots.get_facecolor()[0][:3]
        axes.scatter(
            seconds[tool].median(), leads[tool].median(), s=110, color=colour, edgecolors="black", label=tool, zorder=3
        )
    axes.axhline(0, color="grey", linewidth=0.8)
    axes.set(xscale="log", xlabel="Seconds on one core", ylabel="Unseen score minus the best peer's")
    axes.set_title(
        f"A dot for each table and a disc for the median; losses beyond {-floor} are drawn at {-floor}", fontsize=10
    )
    axes.xaxis.set_major_formatter("{x:g}")
    figure.legend(loc="outside lower center", ncols=6, frameon=False, columnspacing=0.8, handletextpad=0.1)
    figure.savefig(path, dpi=110)
