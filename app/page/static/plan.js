// A structure from above (a frame, from the side), with a field on it.

import { ticks } from "./chart.js";
import { h, put, sized, svg } from "./dom.js";
import { geometry, isDeck, sizeAt } from "./geometry.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [34, 10, 10, 24];
const SYMBOLS = {
  strain: ["●", "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0"],
  deflection: ["▼", "M-5.5-4h11L0 6Z"],
  tilt: ["▲", "M-5.5 4h11L0-6Z"],
  acceleration: ["■", "M-3.5-3.5h7v7h-7Z"],
  virtual: ["◇", "M0-7 7 0 0 7-7 0Z"],
};
let clips = 0;

export const marker = (kind, style, pixels, title) => SYMBOLS[kind] &&
  svg(`path.sensor${style}`, { d: SYMBOLS[kind][1], transform: `translate(${pixels})` }, svg("title", title));

/** With points between its corners, so that it can follow a curve. */
const dense = (corners, steps) => corners.flatMap(([x, y], k) => {
  const [nextX, nextY] = corners[k + 1] ?? [x, y], count = corners[k + 1] ? steps : 1;
  return Array.from({ length: count }, (_, n) => [x + ((nextX - x) * n) / count, y + ((nextY - y) * n) / count]);
});
const box = ({ x, y }) => [[x[0], y[0]], [x[1], y[0]], [x[1], y[1]], [x[0], y[1]], [x[0], y[0]]];

function outlines(model) {
  if (!isDeck(model)) return model.members.map(box);
  const { ends, width, xy } = geometry(model);
  return [box({ x: ends, y: [0, width] }).map(([u, y]) => xy(u, y))];
}

/** As described, or else one under each of a deck's girders on each line. A plate has none. */
function bearings(model) {
  if (model.bearings || model.kind !== "deck") return model.bearings ?? [];
  return geometry(model).lines.flatMap((u, line) => (model.girders ?? []).map(({ y, depth, bottom_flange, inclination = 0 }) => {
    const drop = sizeAt(depth, u, y) - sizeAt(bottom_flange?.thickness ?? 0, u, y) - sizeAt(model.slab.thickness, u, y);
    return { line, y: y + drop * Math.tan((inclination * Math.PI) / 180) };
  }));
}

/** A deck on single bearings has those instead. */
function supports(model) {
  if (bearings(model).length) return [];
  const { lines, length, width, xy } = geometry(model);
  const nth = (given, k) => (Array.isArray(given) ? given[k] : given);
  const across = lines.filter((_, k) =>
    (k % (lines.length - 1) ? nth(model.piers, k - 1) : nth(model.ends, Math.sign(k))) !== "free");
  const along = [0, width].filter((_, k) => (nth(model.sides, k) ?? "free") !== "free");
  return [...across.map((u) => [xy(u, 0), xy(u, width)]), ...along.map((y) => [xy(0, y), xy(length, y)])];
}

/** Across the width; or for a girder a strip along it. */
function zoneBox(model, { x, y, girder }) {
  const own = girder && model.girders.find(({ id }) => id === girder);
  return box({ x, y: own ? [own.y - 0.4, own.y + 0.4] : (y ?? [0, model.width ?? 1e3]) });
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

/** The field as an image of the true plan between two corners. Girders' values are strips. */
function painted(model, { points, values, scale, onGirders }, [x0, x1], [y0, y1]) {
  const { length, width, uOf, unwound } = geometry(model);
  const restart = points.findIndex(([, y], k) => k && y <= points[k - 1][1]); // 1 for a whole section's.
  const count = onGirders ? model.girders.length : restart;
  const ys = points.slice(0, count).map(([, y]) => y), us = points.filter((_, k) => k % count === 0).map(uOf);
  const along = weights(us, length, 2000), across = weights(ys, width, 400);
  const nearest = (table, share) => table[Math.min(Math.max(Math.floor(share * table.length), 0), table.length - 1)];
  const image = new ImageData(model.radius ? 700 : 3 * us.length, model.radius ? 240 : onGirders ? 120 : 48);
  for (let row = 0; row < image.height; row++) {
    for (let column = 0; column < image.width; column++) {
      const point = unwound([x0 + ((column + 0.5) / image.width) * (x1 - x0), y1 - ((row + 0.5) / image.height) * (y1 - y0)]);
      const [i, i1, s] = nearest(along, uOf(point) / length), [j, j1, share] = nearest(across, point[1] / width);
      const t = onGirders ? Math.round(share) : share;
      if (onGirders && Math.abs(point[1] - ys[t ? j1 : j]) > width / count / 4) continue;
      const line = (k) => (1 - t) * values[k * count + j] + t * values[k * count + j1];
      image.data.set([...scale.colour((1 - s) * line(i) + s * line(i1)), 255], 4 * (row * image.width + column));
    }
  }
  const canvas = h("canvas", { width: image.width, height: image.height });
  canvas.getContext("2d", { willReadFrequently: true }).putImageData(image, 0, 0);
  return canvas.toDataURL();
}

const placed = ({ sensors = [] }) => sensors.filter((sensor) => sensor.x != null && !sensor.formula);
const fibres = ({ sensors = [] }) => sensors.filter((sensor) => sensor.fibre);

export function symbols(structure) {
  const kinds = new Set(placed(structure).map((sensor) => sensor.quantity));
  if (Object.keys(structure.virtual_sensors ?? {}).length) kinds.add("virtual");
  const present = Object.entries(SYMBOLS).filter(([kind]) => kinds.has(kind));
  return h(".row.small.muted", present.map(([kind, [sign]]) => h("span", `${sign} ${kind}`)),
    fibres(structure).length > 0 && h("span", "┅ fibre"));
}

/** `show` takes any of: field, picked, unused, damage, proposed, sensors and zones. */
export function plan(structure, first = {}, onpick) {
  const { model } = structure, ground = isDeck(model) ? geometry(model).ground : (point) => point;
  const steps = model.radius ? 48 : 1, shapes = outlines(model).map((shape) => dense(shape, steps));
  const element = h(onpick ? ".plan.pickable" : ".plan"), clip = `deck-${++clips}`;
  const [[x0, x1], [y0, y1]] = [0, 1].map((k) => {
    const values = shapes.flat().map((corner) => ground(corner)[k]);
    return [Math.min(...values), Math.max(...values)];
  });
  /** @type {Record<string, any>} */
  let state = { sensors: true, zones: true, ...first };
  let picture, layers, toPixels, scaled;

  // The frame stays while its layers change, so that a click is never lost to a redraw.
  function frame(width) {
    const sx = Math.min((width - LEFT - RIGHT) / (x1 - x0), (state.height ?? 340) / (y1 - y0));
    const sy = Math.max(sx, 110 / (y1 - y0)), height = sy * (y1 - y0) + TOP + BOTTOM;
    const left = LEFT + (width - LEFT - RIGHT - sx * (x1 - x0)) / 2;
    scaled = ([x, y]) => [left + sx * (x - x0), TOP + sy * (y1 - y)];
    toPixels = (point) => scaled(ground(point));
    function onclick(event) {
      const corner = picture.getBoundingClientRect(), { length, xy, uOf, unwound } = geometry(model);
      const [x, across] = unwound([x0 + (event.clientX - corner.left - left) / sx, y1 - (event.clientY - corner.top - TOP) / sy]);
      const y = Math.min(Math.max(across, 0), model.width);
      onpick(xy(Math.min(Math.max(uOf([x, y]), 0), length), y));
    }
    layers = { field: svg("image", { preserveAspectRatio: "none", "clip-path": `url(#${clip})` }), marks: svg("g") };
    picture = svg("svg", { width: "100%", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Plan" },
      onpick && { onclick },
      svg("clipPath", { id: clip }, shapes.map((shape) => svg("polygon", { points: shape.map(toPixels) }))),
      shapes.map((shape) => svg("polygon.deck", { points: shape.map(toPixels) })),
      layers.field,
      layers.marks,
      ticks(x0, x1, (sx * (x1 - x0)) / 60).map((x) =>
        svg("text", { x: scaled([x, 0])[0], y: height - 4, "text-anchor": "middle" }, `${+x.toFixed(3)} m`)),
      ticks(y0, y1, 4).map((y) =>
        svg("text", { x: left - 10, y: scaled([0, y])[1] + 4, "text-anchor": "end" }, +y.toFixed(3))),
    );
    put(element, picture, sy > sx && h("p.small.muted", `The width is drawn ${(sy / sx).toFixed(1)} times too large.`));
    draw();
  }

  const line = (selector, ends) => svg(`polyline.${selector}`, { points: dense(ends, steps).map(toPixels) });
  const mark = (kind, style, { x, y }, title) => marker(kind, style, toPixels([x, y]), title);
  /** Each side of a joint may have a value of its own, and then has half of the square. */
  function side([x, y], points) {
    const twin = points.find((other) => other[0] !== x && Math.hypot(other[0] - x, other[1] - y) < 0.01);
    return twin && { x: x < twin[0] ? -6 : 0, width: 6 };
  }
  const bearing = (point, fill, half) =>
    svg("rect.bearing", { x: -6, y: -6, width: 12, height: 12, ...half, transform: `translate(${toPixels(point)})`, style: { fill } });

  /** Cross beams, joints and bearings. A field that is at the bearings colours them. */
  function members() {
    const { lines, width, xy } = geometry(model), ys = (model.girders ?? []).map(({ y }) => y), { field } = state;
    return [
      (model.cross_beams ?? []).flatMap(({ u }) => u).map((u) => line("brace", [xy(u, Math.min(...ys)), xy(u, Math.max(...ys))])),
      (model.joints ?? []).map((k) => line("joint", [xy(lines[k], 0), xy(lines[k], width)])),
      field?.atBearings
        ? field.points.map((point, k) => bearing(point, `rgb(${field.scale.colour(field.values[k])})`, side(point, field.points)))
        : bearings(model).map((each) => bearing(xy(lines[each.line], each.y))),
    ];
  }

  function drawField() {
    if (!state.field || state.field.atBearings) return layers.field.removeAttribute("href");
    const [x, y] = scaled([x0, y1]), [right, bottom] = scaled([x1, y0]);
    put(layers.field, { href: painted(model, state.field, [x0, x1], [y0, y1]), x, y, width: right - x, height: bottom - y });
  }

  function draw() {
    if (!layers) return;
    const along = (y) => geometry(model).ends.map((u) => geometry(model).xy(u, y));
    const zones = Object.entries((state.zones && structure.damage?.zones) || {}).map(([name, zone]) => {
      const points = dense(zoneBox(model, zone), steps).map(toPixels);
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
        members(),
      ],
      state.sensors && [
        fibres(structure).flatMap(({ id, fibre }) => fibre.runs.map(({ start, end }) =>
          svg("polyline.fibre", { points: dense([start, end], steps).map(toPixels) }, svg("title", id)))),
        placed(structure).map((sensor) => {
          const why = state.unused?.[sensor.id];
          return mark(sensor.quantity, why ? ".unused" : "", sensor, why ? `${sensor.id}: ${why}` : sensor.id);
        }),
        Object.entries(structure.virtual_sensors ?? {}).map(([name, at]) => mark("virtual", ".virtual", at, name)),
      ],
      (state.proposed ?? []).map((sensor) => mark(sensor.quantity, ".proposed", sensor, sensor.id)),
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
