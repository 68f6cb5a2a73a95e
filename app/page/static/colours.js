// Scales that hold for the colour-blind: ColorBrewer's RdBu and Purples, and Okabe and Ito's set.

import { h } from "./dom.js";
import { number } from "./format.js";

export const DISTINCT = ["#3d9be0", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#8c8c8c", "#c9bc1c"];
const DIVERGING = ["#2166ac", "#67a9cf", "#d1e5f0", "#f7f7f7", "#fddbc7", "#ef8a62", "#b2182b"];
const RISING = ["#f2f0f7", "#cbc9e2", "#9e9ac8", "#756bb1", "#54278f"];

function scale(stops, low, high) {
  const channels = stops.map((hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16)));
  function colour(value) {
    const place = Math.min(Math.max((value - low) / (high - low), 0), 0.9999) * (stops.length - 1);
    const stop = Math.floor(place), share = place - stop;
    return channels[stop].map((channel, k) => channel + share * (channels[stop + 1][k] - channel));
  }
  return { stops, low, high, colour };
}

function roundedUp(size) {
  const power = 10 ** Math.floor(Math.log10(size || 1));
  return power * ([1, 1.2, 1.6, 2, 3, 4, 6, 8].find((step) => step * power >= size) ?? 10);
}
export const signed = (largest) => scale(DIVERGING, -roundedUp(largest), roundedUp(largest));
export const rising = (largest) => scale(RISING, 0, roundedUp(largest));

export function legend({ stops, low, high }, factor, title) {
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((at) => h("span", number(factor * (low + at * (high - low)))));
  const ramp = h(".ramp", { style: { background: `linear-gradient(to right, ${stops})` } });
  return h(".legend.small.muted", title, ramp, h(".ticks", ticks));
}
