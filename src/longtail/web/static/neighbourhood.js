// The picture of an item's neighbourhood: its related items on a ring, and the links among them.
//
// Places are percentages of the picture. Lines are SVG, and names are ordinary links above them,
// so they wrap, take the focus and keep their size on any screen. The names are in a grid of equal
// rows, which grow to hold the longest.

import { get } from "./api.js";
import { counted, fullName, html, itemUrl, keyOf, named, svg } from "./parts.js";

export const NEIGHBOURS = 14;
/** Two neighbours are linked if one is among this many of the other's first related items. */
const CLOSEST = 4;
const CENTRE = { x: 50, y: 50 };
/** Half the ring's width. The rest is left to the names. */
const RADIUS = 20;
/** A link this long bends as far as the centre, and a shorter one in proportion. */
const FULL_BEND = 55;

/** For each two neighbours, how closely they are linked: 0 if not at all. */
async function closeness(rows) {
  const lists = await Promise.all(
    rows.map((row) => get("api/related", { item: keyOf(row), n: CLOSEST }).catch(() => [])),
  );
  const towards = (from, to) => {
    const rank = lists[from].findIndex((other) => keyOf(other) === keyOf(rows[to]));
    return rank < 0 ? 0 : CLOSEST - rank;
  };
  return rows.map((_, one) => rows.map((_, other) => towards(one, other) + towards(other, one)));
}

/** An order round the ring that keeps linked neighbours together. `links` go from the closest. */
function ringOrder(links, count) {
  let chains = Array.from({ length: count }, (_, at) => [at]);
  for (const { one, other } of links) {
    const [first, second] = [one, other].map((at) => chains.find((chain) => chain.includes(at)));
    if (first === second) continue;
    if (first.indexOf(one) < (first.length - 1) / 2) first.reverse();
    if (second.indexOf(other) > (second.length - 1) / 2) second.reverse();
    first.push(...second);
    chains = chains.filter((chain) => chain !== second);
  }
  return chains.flat();
}

/** Clockwise from the top. Each side has one place in each row, so no names overlap. */
function place(position, count) {
  const rows = Math.ceil(count / 2);
  const right = position < rows;
  const row = right ? position : 2 * rows - position - 1;
  const share = (row + 0.5) / rows;
  const reach = RADIUS * Math.sqrt(1 - (2 * share - 1) ** 2);
  const side = right ? "right" : "left";
  return { x: CENTRE.x + (right ? reach : -reach), y: 100 * share, row, reach, side };
}

function curve(from, to) {
  const bend = Math.min(Math.hypot(from.x - to.x, from.y - to.y) / FULL_BEND, 1);
  const bent = (axis) => (1 - bend) * ((from[axis] + to[axis]) / 2) + bend * CENTRE[axis];
  return `M${from.x} ${from.y} Q${bent("x")} ${bent("y")} ${to.x} ${to.y}`;
}

export async function neighbourhood(rows) {
  const links = (await closeness(rows))
    .flatMap((strengths, one) => strengths.map((strength, other) => ({ one, other, strength })))
    .filter(({ one, other, strength }) => one < other && strength)
    .sort((a, b) => b.strength - a.strength)
    .slice(0, rows.length); // Any more would hide the spokes.
  const order = ringOrder(links, rows.length);
  const places = rows.map((_, at) => place(order.indexOf(at), rows.length));
  const weights = rows.map((row) => row.score / rows[0].score || 0);

  const spokes = rows.map((row, at) =>
    svg("path", {
      class: row.inferred ? "spoke inferred" : "spoke",
      d: `M${CENTRE.x} ${CENTRE.y} L${places[at].x} ${places[at].y}`,
      style: { "--weight": weights[at] },
    }),
  );
  const curves = links.map(({ one, other }) =>
    svg("path", { class: "link", d: curve(places[one], places[other]) }),
  );

  /** Bring out one neighbour and those linked to it, or nothing. */
  function light(at) {
    const touching = links.filter(({ one, other }) => at === one || at === other);
    const lit = new Set([at, ...touching.flatMap(({ one, other }) => [one, other])]);
    picture.classList.toggle("dimmed", at !== null);
    spokes.forEach((spoke, each) => spoke.classList.toggle("lit", each === at));
    curves.forEach((line, each) => line.classList.toggle("lit", touching.includes(links[each])));
    neighbours.forEach((neighbour, each) => neighbour.classList.toggle("lit", lit.has(each)));
  }

  function evidence({ inferred, count }) {
    if (inferred) return "Inferred";
    return count === null ? "Seen together" : `${counted(count, "basket")} together`;
  }

  const neighbours = rows.map((row, at) =>
    html(
      "a",
      {
        class: `neighbour ${places[at].side}${row.inferred ? " inferred" : ""}`,
        href: itemUrl(row),
        title: `${fullName(row)}\n${evidence(row)}`,
        style: {
          "grid-row": places[at].row + 1,
          "--reach": `${places[at].reach}%`,
          "--weight": weights[at],
        },
        onpointerenter: () => light(at),
        onpointerleave: () => light(null),
        onfocus: () => light(at),
        onblur: () => light(null),
      },
      html("span", { class: "dot" }),
      html("span", { class: "caption" }, named(row)),
    ),
  );
  const lines = { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": true };
  const picture = html(
    "div",
    { class: "neighbourhood" },
    svg("svg", lines, curves, spokes),
    html("span", { class: "centre" }),
    order.map((at) => neighbours[at]),
  );
  const key = (kind, text) => html("li", { class: kind }, text);
  const legend = html(
    "ul",
    { class: "legend" },
    key("together", "Seen together"),
    rows.some((row) => row.inferred) && key("inferred", "Inferred"),
    links.length > 0 && key("linked", "Related to each other"),
  );
  return [picture, legend];
}
