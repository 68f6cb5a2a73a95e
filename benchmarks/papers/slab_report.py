"""The slab's tables and plots."""

import numpy as np
from matplotlib.figure import Figure

from benchmarks.papers.common import COLOURS, markdown, spread, verdict

UNITS = {"deflection": "mm", "moment_x": "N·m/m", "moment_y": "N·m/m"}
W, MX, MY = UNITS
PUBLISHED = [
    # study, scenario, sensors, data, load (kN/m²), quantity, metric, figure
    ("1", "SN1", 1, "clean", 9.48, W, "RMSE", 1.938),
    ("1", "SN1", 9, "clean", 9.48, W, "RMSE", 0.0219),
    ("2", "SN4", 1, "clean", 150, W, "RMSE", 0.2741),
    ("2", "SN4", 9, "clean", 150, W, "RMSE", 0.1211),
    ("2", "SN4", 9, "clean", 150, W, "CV", 3.81),
    ("2", "SN4", 9, "clean", 150, MX, "CV", 15.47),
    ("2", "SN4", 9, "clean", 150, MX, "NMBE", 6.15),
    ("2", "SN4", 9, "clean", 150, MY, "CV", 15.15),
    ("2", "SN4", 9, "clean", 550, W, "RMSE", 0.4608),
    ("2", "SN4", 9, "clean", 550, W, "CV", 3.95),
    ("2", "SN4", 9, "clean", 550, MX, "CV", 25.18),
    ("2", "SN4", 9, "clean", 550, MX, "NMBE", 14.83),
    ("2", "SN4", 9, "clean", 550, MY, "CV", 24.63),
    ("3", "SN4", 9, "10 dB", 9.48, W, "CV", 26.87),
    ("3", "SN4", 9, "clean", 9.48, W, "CV", 4.11),
    ("3", "SN5", 9, "10 dB", 9.48, W, "CV", 15),
    ("3", "SN5", 9, "clean", 9.48, W, "CV", 6),
    ("3", "SN5", 9, "10 dB", 9.48, MX, "RMSE", 719),
    ("3", "SN5", 9, "40 dB", 9.48, MX, "RMSE", 409),
]
"""Those that the paper's running text gives."""
KEYS = "study", "scenario", "sensors", "data", "interior", "edge", "load", "quantity"


def _values(rows, metric, **equal):
    return [row[metric] for row in rows if all(row[key] == value for key, value in equal.items())]


def _beside_the_paper(rows):
    for study, scenario, sensors, data, load, quantity, metric, figure in PUBLISHED:
        # Where the paper's own noisy readings are at hand, the comparison is on those.
        if any(row["data"] == f"study 3 {data}" for row in rows) and study == "3":
            data = f"study 3 {data}"
        which = {
            "study": study,
            "sensors": sensors,
            "data": data,
            "load": load,
            "quantity": quantity,
        }
        ours, usual = (_values(rows, metric, scenario=s, **which) for s in (scenario, "default"))
        what = f"{quantity} {metric} ({UNITS[quantity] if metric == 'RMSE' else '%'})"
        noise = data.removeprefix("study 3 ")
        case = f"{study}: {scenario}, {sensors} sensors, {noise}, {load:g} kN/m²"
        yield case, what, figure, spread(ours), verdict(figure, ours), spread(usual)


def _everything(rows, study):
    for key in dict.fromkeys(tuple(row[k] for k in KEYS) for row in rows if row["study"] == study):
        which = dict(zip(KEYS, key, strict=True))
        yield (
            *key[1:],
            *(spread(_values(rows, metric, **which)) for metric in ("RMSE", "CV", "NMBE")),
        )


def _plot(rows, path):
    panels = [
        ("Study 1", "sensors", "sensors", {"study": "1", "data": "clean"}),
        ("Study 2, nine sensors", "load", "load (kN/m²)", {"study": "2", "sensors": 9}),
        ("Study 3, our noise", "data", "", {"study": "3"}),
        ("Study 3, the published readings", "data", "", {"study": "3"}),
        ("Interior points", "interior", "points", {"study": "collocation", "edge": 50}),
        ("Points on each edge", "edge", "points", {"study": "collocation", "interior": 800}),
    ]
    figure = Figure(figsize=(19, 7), layout="constrained")
    colours = dict(zip(["SN1", "SN2", "SN3", "SN4", "SN5", "default"], COLOURS, strict=True))
    for quantity, row_of_axes in zip((W, MX), figure.subplots(2, len(panels)), strict=True):
        for axes, (title, along, label, fixed) in zip(row_of_axes, panels, strict=True):
            own = [
                row | {"data": row["data"].removeprefix("study 3 ")}
                for row in rows
                if row.items() >= (fixed | {"quantity": quantity}).items()
                and row["data"].startswith("study") == ("published" in title)
            ]
            for scenario in dict.fromkeys(row["scenario"] for row in own):
                places = sorted({row[along] for row in own if row["scenario"] == scenario})
                seeds = [_values(own, "CV", scenario=scenario, **{along: x}) for x in places]
                axes.plot(
                    places, [*map(np.mean, seeds)], "o-", color=colours[scenario], label=scenario
                )
                axes.vlines(places, [*map(min, seeds)], [*map(max, seeds)], colours[scenario])
            for study, scenario, sensors, data, load, *what, value in PUBLISHED:
                point = {"study": study, "sensors": sensors, "data": data, "load": load}
                if what == [quantity, "CV"] and point.items() >= fixed.items() and own:
                    axes.plot([point[along]], [value], "*", color=colours[scenario], mec="k", ms=14)
            axes.set(title=title, xlabel=label, ylabel=f"CV of {quantity} (%)", yscale="log")
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=6,
        title="★ published; bars span the seeds",
    )
    figure.savefig(path, dpi=90)


def write(rows, folder, setting):
    headings = ["study", "", "published", "its method, our run", "", "our default"]
    summary = markdown("Beside the published figures", headings, _beside_the_paper(rows))
    columns = [*KEYS[1:], "RMSE (mm, N·m/m)", "CV (%)", "NMBE (%)"]
    tables = [
        markdown(f"Study {s}", columns, _everything(rows, s))
        for s in ("1", "2", "3", "collocation")
    ]
    head = f"# The slab\n\nMean ± standard deviation over {setting}.\n"
    (folder / "table.md").write_text("\n".join([head, summary, *tables]))
    _plot(rows, folder / "errors.png")
    print(f"{summary}\nEvery table and the plots are in {folder}")
