// The view of an item, or of a basket of several.

import { ApiError, get, url } from "./api.js";
import { NEIGHBOURS, neighbourhood } from "./neighbourhood.js";
import * as parts from "./parts.js";

const { card, counted, heading, html, isolated, itemUrl, nameOf, note, number } = parts;

const INFERRED = "Inferred items come from neighbours, shared words or spelling, not from a count.";

function relatedTable(rows, given) {
  const items = given.map((row) => row.item);
  const evidence = (row) => [
    row.count > 0 && number(row.count),
    row.count > 0 &&
      given.length === 1 &&
      html("small", {}, parts.percent(row.count / given[0].count)),
    row.inferred && html("span", { class: "badge", title: INFERRED }, "inferred"),
  ];
  const add = (row) => {
    const title = `Add ${nameOf(row)} to the basket`;
    return html("a", { href: itemUrl([...items, row.item]), title, "aria-label": title }, "+");
  };
  return parts.table(
    {
      name: "Item",
      gauge: "Score",
      count: "Together",
      add: html("span", { class: "unseen" }, "Add"),
    },
    rows.map((row) => [
      parts.itemLink(row),
      html(
        "div",
        {},
        parts.bar(row.score / rows[0].score),
        html("small", {}, row.score.toFixed(3)),
      ),
      evidence(row),
      add(row),
    ]),
  );
}

function patternTable(patterns, given) {
  const others = (pattern) => parts.members(pattern).filter((row) => row.item !== given.item);
  return parts.table(
    { name: "This item with", count: "Baskets" },
    patterns.map((pattern) => [
      html("div", { class: "chips" }, others(pattern).map(parts.chip)),
      number(pattern.count),
    ]),
  );
}

async function patternsCard(given, query) {
  const length = new parts.Length(query, "patterns", 6);
  const all = await get("api/patterns", { item: given.item, n: parts.MOST_ROWS });
  const patterns = all.filter((pattern) => pattern.items.length > 1);
  return card(
    "Patterns",
    "The commonest sets that hold this item",
    patterns.length
      ? length.list(patterns, (rows) => patternTable(rows, given))
      : note("No set with this item was common enough to be stored."),
  );
}

function itemHeading(given) {
  const topic = { href: url("topic", { topic: given.topic }) };
  const meant = given.did_you_mean;
  return heading(
    isolated(nameOf(given)),
    given.label != null && html("bdi", { class: "code" }, given.item),
    `In ${counted(given.count, "basket")}`,
    given.topic != null && ["Topic: ", html("a", topic, isolated(given.topic_name))],
    meant != null && ["Did you mean ", html("a", { href: itemUrl(meant) }, isolated(meant)), "?"],
  );
}

function basketHeading(given) {
  const member = (row) => {
    const rest = given.filter((other) => other !== row).map((other) => other.item);
    const title = `Remove ${nameOf(row)} from the basket`;
    const remove = html("a", { href: itemUrl(rest), title, "aria-label": title }, "×");
    return html("span", { class: "chip removable" }, parts.itemLink(row), remove);
  };
  return heading(
    `A basket of ${given.length} items`,
    html("span", { class: "chips" }, given.map(member)),
  );
}

/** Say why an item cannot be shown, and offer the items that may have been meant. */
async function notFound(error, text) {
  if (![400, 404].includes(error.status)) throw error;
  const rows = await get("api/suggest", { text });
  return [
    heading(error.status === 404 ? "Not in the atlas" : "Which item?", isolated(error.message)),
    rows.length > 0 && card("Did you mean", null, parts.itemTable(rows)),
  ];
}

export async function itemView(query) {
  const items = [...new Set(query.getAll("item"))];
  if (!items.length) throw new ApiError(400, "The address names no item. Search for one above.");
  const answers = await Promise.allSettled(items.map((item) => get("api/item", { item })));
  const failed = answers.findIndex((answer) => answer.reason);
  if (failed >= 0) return notFound(answers[failed].reason, items[failed]);

  const given = answers.map((answer) => answer.value);
  const single = given.length === 1;
  const length = new parts.Length(query, "n", NEIGHBOURS);
  const rows = await get("api/related", { item: items, n: length.asked });
  const [picture, patterns] = await Promise.all([
    rows.length > 0 && neighbourhood(rows.slice(0, NEIGHBOURS)),
    single && patternsCard(given[0], query),
  ]);
  const related = card(
    "Related items",
    single ? "How many of its baskets hold each" : "The most baskets shared with any one item",
    rows.length
      ? length.list(rows, (some) => relatedTable(some, given))
      : note("Nothing went with this often enough to be stored."),
    rows.slice(0, length.shown).some((row) => row.inferred) && note(INFERRED),
  );
  const side = [
    picture && card("Neighbourhood", "Choose an item to move to it", picture),
    patterns,
  ];
  return [
    single ? itemHeading(given[0]) : basketHeading(given),
    html("div", { class: "columns" }, related, html("div", { class: "stack" }, side)),
  ];
}
