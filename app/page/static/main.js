// Signing in, and the route from the address to a view.

import { get, keepKey, request, signOut, storedKey } from "./api.js";
import { failure, field, form, h, put } from "./dom.js";
import { adding } from "./views/adding.js";
import { bridge } from "./views/bridge.js";
import { fleet } from "./views/fleet.js";

const brand = () => h("a.brand", { href: "#/" }, h("img", { src: "page/icon.svg", alt: "" }), "spansense");

function signIn() {
  const key = h("input", { type: "password", required: true, autofocus: true, autocomplete: "current-password" });
  const stay = h("input", { type: "checkbox" });
  async function submit() {
    await request("GET", "/me", { key: key.value.trim() }).catch((error) => {
      throw error.status === 401 ? new Error("That key is not known here, or has been revoked.") : error;
    });
    keepKey(key.value.trim(), stay.checked);
    await start();
  }
  put(document.body, h("main", h(".card.narrow.stack", brand(),
    h("p.muted", "Sign in with a viewer's, an operator's or an admin's key."),
    form(".stack", "Sign in", submit, field("Key", key), h("label.small", stay, " Stay signed in on this device")))));
}

async function start() {
  const me = await get("/me"), main = h("main");
  const lost = h("span.chip.critical", { hidden: true }, "No connection: what is shown may be old");
  addEventListener("connected", (event) => (lost.hidden = /** @type {CustomEvent} */ (event).detail));
  put(document.body,
    h("header", brand(), h(".spacer"), lost, h("span.muted.small", `${me.name} (${me.role})`),
      h("button", { onclick: signOut }, "Sign out")),
    main);
  let leaving = new AbortController();
  async function route() {
    leaving.abort();
    const { signal } = (leaving = new AbortController());
    const [, view, ...rest] = location.hash.split("/");
    const content = await ({ bridge, new: adding }[view] ?? fleet)({ me, signal }, ...rest).catch(failure);
    if (!signal.aborted) put(main, content);
  }
  addEventListener("hashchange", route);
  await route();
}

// A link may carry a key after `?key=`. A fragment is never sent to a server.
function takeKey() {
  const [address, linked] = location.hash.split("?key=");
  if (!linked) return false;
  keepKey(linked);
  history.replaceState(null, "", address);
  return true;
}
takeKey();
// A tab that has the page already does not load it again by itself. This runs before `route`.
addEventListener("hashchange", (event) => {
  if (!takeKey()) return;
  event.stopImmediatePropagation();
  location.reload();
});
if (storedKey()) start().catch((error) => put(document.body, h("main", failure(error))));
else signIn();
