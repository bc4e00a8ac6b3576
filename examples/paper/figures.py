"""Draws the paper's figures."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import tmr2

BLUE, ORANGE, GREY = "#1f63a8", "#d9731a", "#555b63"


def geometry(observed: np.ndarray, fitted: np.ndarray) -> Figure:
    figure = Figure((8, 4), layout="constrained")
    figure.suptitle(f"Fig. 1: R² as distances in the plane; here {tmr2.r2(observed, fitted):.2f}")
    mean = np.broadcast_to(observed.mean(axis=0), observed.shape)
    panels = ("Total: to the mean", mean, "black"), ("Residual: to the fitted value", fitted, BLUE)
    for ax, (title, ends, colour) in zip(
        figure.subplots(1, 2, sharex=True, sharey=True), panels, strict=True
    ):
        ax.plot(*np.stack([observed, ends]).transpose(2, 0, 1), color=GREY, linewidth=0.8)
        ax.plot(*observed.T, "o", color="firebrick")
        ax.plot(*ends.T, "o", color=colour)
        ax.set(title=title, aspect="equal")
    return figure


def true_models(table: pd.DataFrame, number: int, label: str) -> Figure:
    figure = Figure((5, 3.5), layout="constrained")
    ax = figure.subplots()
    ax.plot(table["r2"], "o-", color=BLUE, label="R²")
    ax.plot(table["ceiling"], "x--", color="black", linewidth=1, markersize=9, label="Ceiling")
    ax.plot(table["mcfadden_r2"], "s-", color=ORANGE, label="McFadden's R²")
    ax.set(title=f"Fig. {number}: simulated corpora", xlabel=label, ylim=(0, 1))
    ax.legend(frameon=False, ncols=3, loc="upper center", columnspacing=1)
    return figure


def fitted_models(table: pd.DataFrame, number: int, corpus: str) -> Figure:
    figure = Figure((8, 3.3), layout="constrained")
    figure.suptitle(f"Fig. {number}: LDA fitted to {corpus}", parse_math=False)
    left, right = figure.subplots(1, 2)
    left.plot(table["r2"], "o-", color=BLUE, label="R²")
    left.plot(table["ceiling"], "--", color="black", linewidth=1, label="Ceiling")
    left.set(xlabel="Estimated topics", ylabel="R²")
    left.legend(frameon=False)
    right.plot(table["log_likelihood"], "o-", color=ORANGE)
    right.set(xlabel="Estimated topics", ylabel="Log-likelihood")
    return figure


def term_frequencies(table: pd.DataFrame) -> Figure:
    figure = Figure((6, 4), layout="constrained")
    ax = figure.subplots()
    ax.loglog(
        table["one"][table["one"] > 0], ".", color="#c5cbd3", markersize=3, label="One corpus"
    )
    ax.loglog(table["many"], ".", color=BLUE, markersize=3, label="200 corpora")
    ax.loglog(table["beta"], color=ORANGE, label="β, normalised")
    ax.set(
        title="Appendix: term frequencies follow β", xlabel="Rank in β", ylabel="Share of tokens"
    )
    ax.legend(frameon=False)
    return figure
