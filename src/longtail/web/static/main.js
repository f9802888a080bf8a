// Showing the view that the URL names, and following links without a reload.

import { itemView } from "./item.js";
import { homeView, searchView, topicsView, topicView, topView } from "./lists.js";
import { heading, html, note } from "./parts.js";
import { referenceView } from "./reference.js";
import { startSearch } from "./search.js";

/** Each takes the URL's query, and returns the nodes to show. `server.py` lists the same paths. */
const VIEWS = {
  "": homeView,
  item: itemView,
  search: searchView,
  top: topView,
  topics: topicsView,
  topic: topicView,
  docs: referenceView,
};

const main = document.getElementById("view");
const viewName = (address) => address.pathname.split("/").pop();
let shownUrl;
/** Counts the views asked for, so that a slow one cannot replace a later one. */
let turn = 0;

function failure(error) {
  const title = error.status === 404 ? "Not in the atlas" : "This cannot be shown";
  return [heading(title), note(error.message)];
}

/** Returns whether the view was shown. */
async function show() {
  const mine = ++turn;
  const name = viewName(location);
  shownUrl = location.pathname + location.search;
  main.setAttribute("aria-busy", true);
  const nodes = await VIEWS[name](new URLSearchParams(location.search)).catch(failure);
  if (mine !== turn) return false;
  main.replaceChildren(html("div", { class: "view" }, nodes));
  main.setAttribute("aria-busy", false);
  document.title = `${main.querySelector("h1").textContent} · Longtail`;
  for (const link of document.querySelectorAll("nav a")) {
    link.setAttribute("aria-current", viewName(link) === name && "page");
  }
  return true;
}

async function go(address) {
  history.replaceState({ scrolled: scrollY }, "");
  if (new URL(address, location).href !== location.href) history.pushState(null, "", address);
  if (await show()) {
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
  }
}

/** Show more of a list, and move the focus to its first new row. */
async function lengthen(link) {
  const cards = () => [...main.querySelectorAll(".card")];
  const at = cards().indexOf(link.closest(".card"));
  history.replaceState(null, "", link.href);
  if (await show()) {
    const rows = (cards()[at] ?? main).querySelectorAll("tbody tr, .topic");
    rows[link.dataset.keeps]?.querySelector("a")?.focus({ preventScroll: true });
  }
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  const modified = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
  if (!link || modified || link.hash || !Object.hasOwn(VIEWS, viewName(link)) || link.target)
    return;
  event.preventDefault();
  if (link.dataset.keeps) lengthen(link);
  else go(link.href);
});

addEventListener("popstate", async (event) => {
  const changed = location.pathname + location.search !== shownUrl;
  if (changed && (await show())) scrollTo(0, event.state?.scrolled ?? 0);
});

startSearch(go);
show();
