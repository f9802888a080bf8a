// The API's reference, drawn from its OpenAPI description, with a form to try each call.

import { get, request, url } from "./api.js";
import { heading, html, note, table } from "./parts.js";

const code = (text) => html("code", {}, text);

/** A description, with what stands between backticks as code. */
const prose = (text = "") => text.split("`").map((piece, at) => (at % 2 ? code(piece) : piece));

function typeName(schema) {
  if (schema.anyOf) return schema.anyOf.map(typeName).join(" | ");
  return schema.type === "array" ? `[${typeName(schema.items)}]` : (schema.type ?? "object");
}

/** The table of an answer's fields. Those of nested objects follow their parent. */
function answerTable(schema, models) {
  const model = (each) => models[(each.items ?? each).$ref?.split("/").pop()];
  const fields = (each, prefix) =>
    Object.entries(model(each)?.properties ?? {}).flatMap(([name, field]) => [
      [code(prefix + name), typeName(field), prose(field.description)],
      ...fields(field, `${name}[].`),
    ]);
  const title = schema.type === "array" ? "Each row" : "Field";
  return table({ field: title, type: "Type", name: "Meaning" }, fields(schema, ""));
}

function field({ name, required, description, schema }, example) {
  const input = html("input", {
    name,
    required,
    type: schema.type === "integer" ? "number" : "text",
    min: schema.minimum,
    max: schema.maximum,
    value: schema.default ?? (schema.type === "integer" ? schema.minimum : example),
    dir: "auto",
  });
  return html("label", {}, code(name), input, html("small", {}, prose(description)));
}

function trial(path, parameters, example) {
  const output = html("output");
  async function send(event) {
    event.preventDefault();
    const given = [...new FormData(event.target)].filter(([, value]) => value !== "");
    const address = url(path.slice(1), Object.fromEntries(given));
    try {
      const response = await request(address);
      // The text is not parsed, which would round 64-bit ids: each row just gets its own line.
      const body = (await response.text()).replaceAll('},{"', '},\n {"');
      const link = html("a", { href: address, target: "_blank" }, `/${address}`);
      output.replaceChildren(
        html("p", {}, html("strong", {}, response.status), " ", link),
        html("pre", { tabindex: 0 }, body),
      );
    } catch (error) {
      output.replaceChildren(note(error.message));
    }
  }
  const inputs = parameters.map((parameter) => field(parameter, example));
  return html(
    "form",
    { class: "trial", onsubmit: send },
    inputs,
    html("button", {}, "Send"),
    output,
  );
}

export async function referenceView() {
  const [api, top] = await Promise.all([get("openapi.json"), get("api/top", { n: 1 })]);
  const call = ([path, { get: operation }]) =>
    html(
      "section",
      { class: "card call", "aria-label": path },
      html("header", {}, html("h2", {}, html("span", { class: "badge" }, "GET"), " ", code(path))),
      html("p", {}, prose(operation.description)),
      html(
        "div",
        { class: "columns" },
        trial(path, operation.parameters ?? [], top[0]?.item),
        answerTable(
          operation.responses[200].content["application/json"].schema,
          api.components.schemas,
        ),
      ),
    );
  return [
    heading(
      "API",
      prose(api.info.description),
      html("a", { href: "openapi.json" }, "openapi.json"),
    ),
    Object.entries(api.paths).map(call),
  ];
}
