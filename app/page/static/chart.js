// Lines, dots and bands on two axes.

import { DISTINCT } from "./colours.js";
import { h, put, sized, svg } from "./dom.js";
import { clock, date, moment, number } from "./format.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [54, 14, 22, 36];
const TIME_STEPS = [1, 5, 10, 30, 60, 300, 600, 1800, 3600, 10800, 21600, 86400, 604800, 2419200];

export function ticks(low, high, count, isTime) {
  const least = (high - low) / count, power = 10 ** Math.floor(Math.log10(least));
  const steps = isTime ? TIME_STEPS.map((s) => 1000 * s) : [1, 2, 5, 10].map((k) => k * power);
  const step = steps.find((each) => each >= least) ?? least, first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, k) => (first + k) * step);
}

function extent(values, margin) {
  const low = values.reduce((a, b) => Math.min(a, b)), high = values.reduce((a, b) => Math.max(a, b));
  const pad = margin * (high - low) || (high > low ? 0 : Math.abs(high) / 20 || 1);
  return [low - pad, high + pad];
}

/** How long a pause between a series' rows must be to count as a gap. */
export function gapIn(rows, period) {
  const times = rows.map((row) => Date.parse(row.time));
  const steps = times.slice(1).map((time, k) => time - times[k]).sort((a, b) => a - b);
  return Math.max(5 * (steps[steps.length >> 1] ?? 0), period / 200);
}

/** The runs of points between gaps, so that nothing is drawn where nothing was measured. */
function runs(points, gap = Infinity) {
  const found = [];
  points.forEach((point, k) => {
    if (!k || point[0] - points[k - 1][0] > gap) found.push([]);
    found.at(-1).push(point);
  });
  return found;
}

function marks({ kind, points, gap, colour, opacity = 0.25 }, px, py) {
  const at = (point, column = 1) => `${px(point[0]).toFixed(1)},${py(point[column]).toFixed(1)}`;
  if (kind === "dots") return points.map(([x, y]) => svg("circle", { cx: px(x), cy: py(y), r: 3, fill: colour }));
  const line = (run) => `M${run.map((point) => at(point)).join("L")}`;
  const band = (run) => `${line(run)}L${run.map((point) => at(point, 2)).reverse().join("L")}Z`;
  const d = runs(points, gap).map(kind === "band" ? band : (run) => `${line(run)}h0`).join("");
  const look = kind === "band" ? { fill: colour, opacity } : { fill: "none", "stroke-width": 1.8 };
  return svg("path", { d, stroke: colour, "stroke-linecap": "round", "stroke-linejoin": "round", ...look });
}

/** Each series has `points` as [x, y], or [x, low, high] for a band. `show` replaces them. */
export function chart(first) {
  const element = h(".chart");
  let options = first;
  const redraw = sized(element, (width) => {
    const { x, y, height = 220, cursor } = options;
    const series = options.series.map((each, k) => ({ colour: DISTINCT[k % DISTINCT.length], ...each }));
    const points = series.flatMap((each) => each.points);
    const [x0, x1] = x.range ?? extent(points.map((point) => point[0]), 0.02);
    const [y0, y1] = y.range ?? extent([...points.flatMap((point) => point.slice(1)), ...(y.include ?? [])], 0.06);
    const px = (value) => LEFT + ((value - x0) / (x1 - x0)) * (width - LEFT - RIGHT);
    const py = (value) => height - BOTTOM - ((value - y0) / (y1 - y0)) * (height - TOP - BOTTOM);
    const xText = !x.time ? number : x1 - x0 > 2 * 86400e3 ? date : clock;
    const yText = (value) => (y.precise ? Number(value.toPrecision(6)) : number(value));
    const picture = svg("svg", { width: "100%", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": y.label },
      ticks(y0, y1, 6).map((value) => [
        svg("line.grid", { x1: LEFT, x2: width - RIGHT, y1: py(value), y2: py(value) }),
        svg("text", { x: LEFT - 6, y: py(value) + 4, "text-anchor": "end" }, yText(value)),
      ]),
      ticks(x0, x1, width / 110, x.time).map((value) =>
        svg("text", { x: px(value), y: height - BOTTOM + 16, "text-anchor": "middle" }, xText(value))),
      svg("text", { x: 0, y: 11 }, y.label),
      svg("text", { x: width - RIGHT, y: height - 3, "text-anchor": "end" }, x.label ?? (x.range && `to ${moment(x1)}`)),
      series.map((each) => marks(each, px, py)),
      cursor >= x0 && cursor <= x1 &&
        svg("line.cursor", { x1: px(cursor), x2: px(cursor), y1: TOP, y2: height - BOTTOM }),
    );
    const key = series.filter((each) => each.label).map(({ label, colour, kind, opacity }) =>
      h("span", h("span.swatch", { style: { background: colour, opacity: kind === "band" ? opacity ?? 0.3 : 1 } }), label));
    put(element, picture, h(".row.small.muted", key));
  });
  element.show = (changes) => {
    options = { ...options, ...changes };
    redraw();
  };
  return element;
}
