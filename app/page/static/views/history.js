// The history of the point that was clicked, with its band.

import { get } from "../api.js";
import { chart, gapIn } from "../chart.js";
import { DISTINCT } from "../colours.js";
import { coalesced, empty, failure, h, put } from "../dom.js";
import { iso, measured, named, place, shown } from "../format.js";

const POINTS = 1200;

function series(rows, factor, period) {
  const column = (...names) => rows.map((row) => [Date.parse(row.time), ...names.map((name) => factor * row[name])]);
  const look = { colour: DISTINCT[0], gap: gapIn(rows, period) };
  const isThinned = rows.some((row) => row.count > 1);
  return [
    { ...look, kind: "band", colour: DISTINCT[5], opacity: 0.5, label: "95% band", points: column("low", "high") },
    isThinned && { ...look, kind: "band", opacity: 0.7, label: "lowest to highest", points: column("min", "max") },
    { ...look, label: isThinned ? "mean" : "estimate", points: column("mean") },
  ].filter(Boolean);
}

export function pointHistory({ path }, view) {
  const title = h("h2.spacer"), reading = h("span.figure"), body = h("", empty("Loading…"));
  let picture, rows, unit, cursor;

  function draw() {
    if (!rows?.length || !unit) return;
    const [factor, name] = shown(unit), x = { time: true, range: rows.range };
    const options = { series: series(rows, factor, view.period), x, y: { label: name, include: [0] }, height: 190, cursor };
    if (picture?.isConnected) picture.show(options);
    else put(body, (picture = chart(options)));
  }

  const refresh = coalesced(async () => {
    const { quantity, point: [x, y, z] } = view, range = view.range(), [start, end] = range.map(iso);
    try {
      rows = Object.assign(await get(`${path}/field/history`, { quantity, x, y, z, start, end, points: POINTS }), { range });
      unit = rows[0]?.unit;
      put(title, `${named(quantity)} at `, place({ x, y }));
      if (!rows.length) put(body, empty("No gauge was read in this period."));
      draw();
    } catch (error) {
      put(body, failure(error));
    }
  });

  function mark(now) {
    put(reading, measured(now));
    const wanted = view.time ? Date.parse(now.time) : undefined;
    if (wanted !== cursor) picture?.show({ cursor: (cursor = wanted) });
  }

  const hint = h("p.small.muted", "Click anywhere on the plan. Bands and ± are 95%.");
  return { refresh, mark, element: h("section.card.stack.history", h(".row", title, reading), body, hint) };
}
