"""The command line and the table that both papers share."""

import argparse
from pathlib import Path

import numpy as np

COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9"]


def arguments(name, description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--full", action="store_true", help="the published sizes, not a quick look")
    parser.add_argument("--output", type=Path, default=Path("results") / name)
    return parser


def quiet(*_):
    """Progress that is not shown."""


def spread(values):
    """Mean ± standard deviation over seeds."""
    mean = f"{np.mean(values):.3g}"
    return f"{mean} ± {np.std(values, ddof=1):.2g}" if len(values) > 1 else mean


def verdict(published, ours):
    """For errors, where less is better. Within a factor of two counts as reproduced."""
    ratio = np.mean(ours) / published
    if ratio < 0:
        return "not reproduced: the other sign"
    if 0.5 <= ratio <= 2:
        return "reproduced"
    return (
        f"not reproduced: {max(ratio, 1 / ratio):.1f} times {'larger' if ratio > 1 else 'smaller'}"
    )


def markdown(title, headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return f"## {title}\n\n" + "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
