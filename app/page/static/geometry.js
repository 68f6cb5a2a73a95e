// A bridge's own coordinates, and its true plan.

/** Whether it carries traffic and has fields. Every such kind has spans, a width and a skew. */
export const isDeck = (model) => Boolean(model?.spans);

/** Straight between the stations, and constant beyond them. */
function between(stations, values, at) {
  const k = stations.findLastIndex((each) => each <= at);
  if (k < 0 || k === stations.length - 1) return values[Math.max(k, 0)];
  return values[k] + ((values[k + 1] - values[k]) * (at - stations[k])) / (stations[k + 1] - stations[k]);
}

/** A dimension that may be one number, or a profile along or across the deck. */
export const sizeAt = (size, u, y) => (size.value ? between(size.u ?? size.y, size.value, size.u ? u : y) : size);

/** `xy` and `uOf` go between `u` and `x`; `ground` and `unwound` between `[x, y]` and the true plan. */
export function geometry({ spans, width, skew = 0, radius = 0, overhang = 0 }) {
  const lines = spans.reduce((sums, span) => [...sums, sums.at(-1) + span], [0]), length = lines.at(-1);
  const leans = lines.map((_, k) => Math.tan(((Array.isArray(skew) ? skew[k] : skew) * Math.PI) / 180));
  const xy = (u, y) => [u + y * between(lines, leans, u), y];
  /** @type {(point: number[]) => number} */
  const uOf = ([x, y]) => x - y * (Array.isArray(skew) ? between(lines.map((u) => xy(u, y)[0]), leans, x) : leans[0]);
  function ground([x, y]) {
    const angle = (x - length / 2) / radius, arm = radius - y + width / 2;
    return radius ? [length / 2 + arm * Math.sin(angle), y + arm * (1 - Math.cos(angle))] : [x, y];
  }
  function unwound([east, north]) {
    if (!radius) return [east, north];
    const side = Math.sign(radius), along = side * (east - length / 2), inward = side * (radius + width / 2 - north);
    return [length / 2 + radius * Math.atan2(along, inward), radius + width / 2 - side * Math.hypot(along, inward)];
  }
  return { lines, length, width, ends: [-overhang, length + overhang], xy, uOf, ground, unwound };
}
