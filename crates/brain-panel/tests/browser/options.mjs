// An add-on's options, checked against its schema as apps/options.py of home-assistant/supervisor does.

import assert from "node:assert/strict";

const isMap = (value) => value?.constructor === Object;
const isText = (value) => typeof value === "string";
const KINDS = {
  str: isText,
  password: isText,
  bool: (value) => typeof value === "boolean",
  url: (value) => URL.canParse(value),
  port: (value) => Number.isInteger(value) && value > 0 && value < 65536,
  float: (value, range) =>
    value >= Number(range.split(",")[0]) && value <= Number(range.split(",")[1]),
  list: (value, words) => words.split("|").includes(value),
};

// It drops what the schema lacks. The Supervisor does that without a word to the add-on.
export function validated(schema, value, key = "options") {
  if (Array.isArray(schema)) {
    assert.ok(Array.isArray(value), `Invalid list for option '${key}'`);
    return value.map((item) => validated(schema[0], item, key));
  }
  if (isText(schema)) {
    const [, kind, detail] = /^(\w+)(?:\((.*)\))?\??$/.exec(schema);
    assert.ok(KINDS[kind](value, detail), `Invalid value for option '${key}'`);
    return value;
  }
  assert.ok(isMap(value), `Invalid dict for option '${key}'`);
  const isOptional = (part) => [part].flat()[0].endsWith?.("?");
  const parts = Object.entries(schema).filter(([name, part]) => name in value || !isOptional(part));
  return Object.fromEntries(
    parts.map(([name, part]) => [name, validated(part, value[name], name)]),
  );
}

export function withDefaults(defaults, value) {
  if (!isMap(defaults) || !isMap(value)) return value;
  const given = Object.entries(value).map(([name, part]) => [
    name,
    withDefaults(defaults[name], part),
  ]);
  return { ...defaults, ...Object.fromEntries(given) };
}
