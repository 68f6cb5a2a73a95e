// A deck's cross-section, with the sensors that are near it.

import { get } from "./api.js";
import { h, loaded, svg } from "./dom.js";
import { marker } from "./plan.js";

const [WIDTH, MARGIN] = [800, 14];

/** At the `u` that `where` gives. It has a `refresh`. */
export function crossSection({ path, structure }, where) {
  return loaded(async () => {
    const u = where(), { parts, neutral_axis: axis, sensors } = await get(`${path}/section`, { u });
    const [[y0, y1], [z0, z1]] = [0, 1].map((k) => {
      const values = parts.flatMap(({ corners }) => corners.map((corner) => corner[k]));
      return [Math.min(...values), Math.max(...values)];
    });
    const scale = Math.min((WIDTH - 2 * MARGIN) / (y1 - y0), 200 / (z1 - z0)), height = scale * (z1 - z0) + 2 * MARGIN;
    const toPixels = ([y, z]) => [WIDTH / 2 + scale * (y - (y0 + y1) / 2), MARGIN + scale * (z - z0)];
    // The segments of fibres are not among these.
    const kinds = Object.fromEntries((structure.sensors ?? []).map(({ id, quantity }) => [id, quantity]));
    return [
      h("h2", `Cross-section at u ${u.toFixed(1)} m`),
      h(".plan.section", svg("svg", { width: "100%", viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": "Cross-section" },
        parts.map(({ name, material, corners }) =>
          svg("polygon.part", { points: corners.map(toPixels) }, svg("title", `${name} (${material})`))),
        svg("polyline.lane", { points: [y0, y1].map((y) => toPixels([y, axis])) }),
        Object.entries(sensors).map(([id, place]) =>
          marker(kinds[id] ?? "strain", "", toPixels(place), id) ?? svg("circle.sensor.unused", { r: 3, transform: `translate(${toPixels(place)})` }, svg("title", id))))),
      h("p.small.muted", `To scale, with y = 0 on the left. The dashed line is the neutral axis of the parts acting as one, ${axis.toFixed(2)} m below the road.`),
    ];
  });
}
