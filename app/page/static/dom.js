// Elements are built, never parsed, so whatever users typed stays text.

import { BAND } from "./format.js";

function dressed(element, classes, parts) {
  element.classList.add(...classes);
  for (const part of parts.flat(Infinity)) {
    if (part?.constructor !== Object) {
      if (part || part === 0) element.append(part);
      continue;
    }
    for (const [name, value] of Object.entries(part)) {
      if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
      else if (name === "style") Object.assign(element.style, value);
      else if (value !== false && value != null) element.setAttribute(name, value);
    }
  }
  return element;
}

/** `h("p.muted", {title}, "text", child)`: a tag with classes, then attributes and children. */
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return dressed(document.createElement(tag || "div"), classes, parts);
}

export function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return dressed(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, parts);
}

export function put(element, ...children) {
  element.replaceChildren();
  return dressed(element, [], children);
}

export const empty = (...text) => h("p.empty", text);
export const failure = (error) => h("p.error", { role: "alert" }, error.message);
export const card = (title, ...parts) => h("section.card.stack", h("h2", title), parts);
export const field = (name, input) => h("label.field", name, input);

const TONES = { critical: ".critical", failed: ".critical", warning: ".warning", held: ".warning" };
const GOOD = ["no alarm", "healthy", "live", "succeeded", "sound"];
export const chip = (word) => h(`span.chip${TONES[word] ?? (GOOD.includes(word) ? ".good" : "")}`, word);

export function table(headings, rows, otherwise = "None.") {
  if (!rows.length) return empty(otherwise);
  const body = rows.map((row) => h("tr", row.map((cell) => h("td", cell))));
  return h(".scroll", h("table", h("thead", h("tr", headings.map((x) => h("th", x)))), h("tbody", body)));
}

export function select(name, options, onchange) {
  const each = Object.entries(options).map(([value, text]) => h("option", { value }, text));
  return h("select", { "aria-label": name, onchange: (event) => onchange?.(event.target.value) }, each);
}

/** A share of `full`, with its 95% band and a mark at 1. */
export function bar(value, std = 0, full = 1) {
  const width = (share) => ({ style: { width: `${100 * Math.min(Math.max(share / full, 0), 1)}%` } });
  const mark = full > 1 && h(".mark", { style: { left: `${100 / full}%` } });
  return h(".bar", h(".band", width(value + BAND * std)), h("", width(value)), mark);
}

/** Runs `work` when called, and once more afterwards if it was called again meanwhile. */
export function coalesced(work) {
  let running = false, again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    try {
      while (again) {
        again = false;
        await work();
      }
    } finally {
      running = false;
    }
  };
}

/** An element that shows what `render` resolves to, or why it failed. It has a `refresh`. */
export function loaded(render) {
  const element = h(".stack", empty("Loading…"));
  element.refresh = coalesced(async () => {
    const content = await render().catch(failure);
    if (content !== undefined) put(element, content);
  });
  element.refresh();
  return element;
}

/** A form whose button waits for `submit`, and which shows its result or failure beneath. */
export function form(selector, label, submit, ...parts) {
  const button = h("button.primary", label), outcome = h(".stack", { hidden: true });
  async function onsubmit(event) {
    event.preventDefault();
    button.disabled = true;
    const result = await submit().catch(failure);
    put(outcome, result).hidden = !result;
    button.disabled = false;
  }
  return h("form.stack", { onsubmit }, h(selector, parts, button), outcome);
}

/** Calls `draw(width)` now and whenever the element's width changes. Gives the way to redraw. */
export function sized(element, draw) {
  let width = 0;
  const redraw = () => width && draw(width);
  new ResizeObserver(() => {
    if (element.clientWidth === width) return;
    width = element.clientWidth;
    requestAnimationFrame(redraw);
  }).observe(element);
  return redraw;
}

export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
