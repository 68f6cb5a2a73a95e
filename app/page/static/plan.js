// A structure from above (a frame, from the side), with a field on it.

import { ticks } from "./chart.js";
import { h, put, sized, svg } from "./dom.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [34, 10, 10, 24];
const SYMBOLS = {
  strain: ["●", "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0"],
  deflection: ["▼", "M-5.5-4h11L0 6Z"],
  tilt: ["▲", "M-5.5 4h11L0-6Z"],
  acceleration: ["■", "M-3.5-3.5h7v7h-7Z"],
  virtual: ["◇", "M0-7 7 0 0 7-7 0Z"],
};
let clips = 0;

/** Whether it carries traffic and has fields. Every such kind has spans, a width and a skew. */
export const isDeck = (model) => Boolean(model?.spans);

export function geometry({ spans, width, skew = 0 }) {
  const lines = spans.reduce((sums, span) => [...sums, sums.at(-1) + span], [0]);
  const lean = Math.tan((skew * Math.PI) / 180);
  return { lines, length: lines.at(-1), width, lean, xy: (u, y) => [u + y * lean, y] };
}

function outlines(model) {
  if (!isDeck(model)) {
    return model.members.map(({ x, y }) => [[x[0], y[0]], [x[1], y[0]], [x[1], y[1]], [x[0], y[1]]]);
  }
  const { length, width, xy } = geometry(model);
  return [[xy(0, 0), xy(length, 0), xy(length, width), xy(0, width)]];
}

function supports(model) {
  const { lines, length, width, xy } = geometry(model);
  const nth = (given, k) => (Array.isArray(given) ? given[k] : given);
  const across = lines.filter((_, k) =>
    (k % (lines.length - 1) ? nth(model.piers, k - 1) : nth(model.ends, Math.sign(k))) !== "free");
  const along = [0, width].filter((_, k) => (nth(model.sides, k) ?? "free") !== "free");
  return [...across.map((u) => [xy(u, 0), xy(u, width)]), ...along.map((y) => [xy(0, y), xy(length, y)])];
}

/** For each pixel, the station before it and how far on it is. */
function weights(stations, total, pixels) {
  return Array.from({ length: pixels }, (_, pixel) => {
    const at = ((pixel + 0.5) / pixels) * total;
    const k = Math.max(Math.min(stations.findLastIndex((each) => each <= at), stations.length - 2), 0);
    const next = Math.min(k + 1, stations.length - 1);
    return [k, next, Math.min(Math.max((at - stations[k]) / (stations[next] - stations[k] || 1), 0), 1)];
  });
}

/** The field as an image in `u` and `y`. Girders' values are strips, with nothing between. */
function painted(model, { points, values, scale, onGirders }) {
  const { length, width, lean } = geometry(model);
  const count = points.findIndex(([, y], k) => k && y <= points[k - 1][1]);
  const ys = points.slice(0, count).map(([, y]) => y);
  const us = points.filter((_, k) => k % count === 0).map(([x, y]) => x - y * lean);
  const image = new ImageData(3 * us.length, onGirders ? 120 : 48), along = weights(us, length, image.width);
  weights(ys, width, image.height).forEach(([j, j1, across], row) => {
    const t = onGirders ? Math.round(across) : across;
    if (onGirders && Math.abs(((row + 0.5) / image.height) * width - ys[t ? j1 : j]) > width / count / 4) return;
    const line = (i) => (1 - t) * values[i * count + j] + t * values[i * count + j1];
    along.forEach(([i, i1, s], column) =>
      image.data.set([...scale.colour((1 - s) * line(i) + s * line(i1)), 255], 4 * (row * image.width + column)));
  });
  const canvas = h("canvas", { width: image.width, height: image.height });
  canvas.getContext("2d", { willReadFrequently: true }).putImageData(image, 0, 0);
  return canvas.toDataURL();
}

const placed = ({ sensors = [] }) => sensors.filter((sensor) => sensor.x != null && !sensor.formula);

export function symbols(structure) {
  const kinds = new Set(placed(structure).map((sensor) => sensor.quantity));
  if (Object.keys(structure.virtual_sensors ?? {}).length) kinds.add("virtual");
  const present = Object.entries(SYMBOLS).filter(([kind]) => kinds.has(kind));
  return h(".row.small.muted", present.map(([kind, [sign]]) => h("span", `${sign} ${kind}`)));
}

/** `show` takes any of: field, picked, unused, damage, proposed, sensors and zones. */
export function plan(structure, first = {}, onpick) {
  const { model } = structure, shapes = outlines(model);
  const element = h(onpick ? ".plan.pickable" : ".plan"), clip = `deck-${++clips}`;
  const [[x0, x1], [y0, y1]] = [0, 1].map((k) => {
    const values = shapes.flat().map((corner) => corner[k]);
    return [Math.min(...values), Math.max(...values)];
  });
  /** @type {Record<string, any>} */
  let state = { sensors: true, zones: true, ...first };
  let picture, layers, toPixels, scales;

  // The frame stays while its layers change, so that a click is never lost to a redraw.
  function frame(width) {
    const sx = Math.min((width - LEFT - RIGHT) / (x1 - x0), (state.height ?? 340) / (y1 - y0));
    const sy = Math.max(sx, 110 / (y1 - y0)), height = sy * (y1 - y0) + TOP + BOTTOM;
    const left = LEFT + (width - LEFT - RIGHT - sx * (x1 - x0)) / 2;
    scales = [sx, sy];
    toPixels = ([x, y]) => [left + sx * (x - x0), TOP + sy * (y1 - y)];
    function onclick(event) {
      const box = picture.getBoundingClientRect(), { length, lean, xy } = geometry(model);
      const y = Math.min(Math.max(y1 - (event.clientY - box.top - TOP) / sy, y0), y1);
      const u = x0 + (event.clientX - box.left - left) / sx - y * lean;
      onpick(xy(Math.min(Math.max(u, 0), length), y));
    }
    layers = { field: svg("image", { preserveAspectRatio: "none" }), marks: svg("g") };
    picture = svg("svg", { width: "100%", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Plan" },
      onpick && { onclick },
      svg("clipPath", { id: clip }, shapes.map((shape) => svg("polygon", { points: shape.map(toPixels) }))),
      shapes.map((shape) => svg("polygon.deck", { points: shape.map(toPixels) })),
      layers.field,
      layers.marks,
      ticks(x0, x1, (sx * (x1 - x0)) / 60).map((x) =>
        svg("text", { x: toPixels([x, 0])[0], y: height - 4, "text-anchor": "middle" }, `${+x.toFixed(3)} m`)),
      ticks(y0, y1, 4).map((y) =>
        svg("text", { x: left - 10, y: toPixels([0, y])[1] + 4, "text-anchor": "end" }, +y.toFixed(3))),
    );
    put(element, picture, sy > sx && h("p.small.muted", `The width is drawn ${(sy / sx).toFixed(1)} times too large.`));
    draw();
  }

  const line = (selector, ends) => svg(`polyline.${selector}`, { points: ends.map(toPixels) });
  const marker = (kind, style, { x, y }, title) => SYMBOLS[kind] &&
    svg(`path.sensor${style}`, { d: SYMBOLS[kind][1], transform: `translate(${toPixels([x, y])})` }, svg("title", title));

  function drawField() {
    const { length, width, lean } = geometry(model), [sx, sy] = scales;
    const transform = `matrix(${[sx, 0, sx * lean, -sy, ...toPixels([0, 0])]})`;
    if (!state.field) return layers.field.removeAttribute("href");
    put(layers.field, { href: painted(model, state.field), width: length, height: width, transform });
  }

  function draw() {
    if (!layers) return;
    const along = (y) => [0, geometry(model).length].map((u) => geometry(model).xy(u, y));
    const zones = Object.entries((state.zones && structure.damage?.zones) || {}).map(([name, { x, y }]) => {
      const points = [[x[0], y[0]], [x[1], y[0]], [x[1], y[1]], [x[0], y[1]]].map(toPixels);
      const share = state.damage?.[name] ?? 0;
      return svg("polygon.zone", { points, "fill-opacity": share > 0.3 ? 0.8 * share : 0 }, svg("title", name));
    });
    if (isDeck(model)) drawField();
    put(layers.marks,
      svg("g", { "clip-path": `url(#${clip})` }, zones),
      isDeck(model) && [
        (structure.load?.lanes ?? []).map((y) => line("lane", along(y))),
        !state.field?.onGirders && (model.girders ?? []).map(({ y }) => line("girder", along(y))),
        supports(model).map((ends) => line("support", ends)),
      ],
      state.sensors && [
        placed(structure).map((sensor) => {
          const why = state.unused?.[sensor.id];
          return marker(sensor.quantity, why ? ".unused" : "", sensor, why ? `${sensor.id}: ${why}` : sensor.id);
        }),
        Object.entries(structure.virtual_sensors ?? {}).map(([name, at]) => marker("virtual", ".virtual", at, name)),
      ],
      (state.proposed ?? []).map((sensor) => marker(sensor.quantity, ".proposed", sensor, sensor.id)),
      state.picked && svg("circle.picked", { r: 9, transform: `translate(${toPixels(state.picked)})` }),
    );
  }

  sized(element, frame);
  element.show = (changes) => {
    state = { ...state, ...changes };
    draw();
  };
  return element;
}
