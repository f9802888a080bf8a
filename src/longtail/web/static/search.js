// The search box: suggestions as you type, by the keyboard or a pointer.

import { get, url } from "./api.js";
import { html, itemUrl, named, number } from "./parts.js";

const SUGGESTIONS = 8;

export function startSearch(go) {
  const [input, dropdown, list, status] = ["search", "dropdown", "suggestions", "search-note"].map(
    (id) => document.getElementById(id),
  );
  let rows = [];
  let chosen = -1;
  /** Counts the changes to the box, so that a late answer is dropped. */
  let turn = 0;

  function choose(at) {
    chosen = at;
    [...list.children].forEach((option, each) => option.setAttribute("aria-selected", each === at));
    input.setAttribute("aria-activedescendant", list.children[at]?.id ?? "");
    list.children[at]?.scrollIntoView({ block: "nearest" });
  }

  function option(row, at) {
    return html(
      "li",
      { id: `suggestion-${at}`, role: "option", onclick: () => leave(itemUrl(row.item)) },
      html("span", {}, named(row)),
      html("small", {}, number(row.count)),
    );
  }

  function show(found, message = "") {
    rows = found;
    list.replaceChildren(...rows.map(option));
    status.textContent = message;
    dropdown.hidden = !rows.length && !message;
    input.setAttribute("aria-expanded", rows.length > 0);
    choose(-1);
  }

  function close() {
    turn++;
    show([]);
  }

  function leave(address) {
    input.value = "";
    close();
    go(address);
  }

  async function suggest() {
    const text = input.value;
    if (!text.trim()) return close();
    const mine = ++turn;
    choose(-1);
    try {
      const found = await get("api/suggest", { text, n: SUGGESTIONS });
      if (mine === turn) show(found, found.length ? "" : "No item matches.");
    } catch (error) {
      if (mine === turn) show([], error.message);
    }
  }

  input.addEventListener("input", suggest);
  input.addEventListener("focus", suggest);
  input.addEventListener("blur", close);
  // A press on a suggestion must not take the focus, which would close the list under it.
  dropdown.addEventListener("mousedown", (event) => event.preventDefault());

  input.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      // The box itself, at -1, is one of the stops.
      const stops = rows.length + 1;
      if (dropdown.hidden) suggest();
      else choose(((chosen + 1 + step + stops) % stops) - 1);
    } else if (event.key === "Escape" && !dropdown.hidden) {
      event.preventDefault();
      close();
    }
  });

  input.form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const text = input.value;
    if (chosen >= 0) return leave(itemUrl(rows[chosen].item));
    if (!text.trim()) return;
    const exact = await get("api/item", { item: text }).catch(() => null);
    leave(exact ? itemUrl(exact.item) : url("search", { text }));
  });

  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && !event.ctrlKey && !event.metaKey && !event.target.matches("input")) {
      event.preventDefault();
      input.focus();
    }
  });
}
