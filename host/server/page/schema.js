// Reduces a JSON Schema to what a form can be made from. The server does the checking.

import { isObject } from "./json.js";

const MOST_HOPS = 16;

/**
 * Follows `$ref` and `allOf`, takes `null` out of a union and sets `nullable`, and joins constants in an `enum`.
 * @param {unknown} given @param {Schema} root @returns {Schema}
 */
export function simplify(given, root, hops = 0) {
  if (!isObject(given) || hops > MOST_HOPS) return {};
  const { $ref, allOf = [], anyOf, oneOf, ...own } = given;
  /** @param {unknown} part */
  const inner = (part) => simplify(part, root, hops + 1);
  const parts = [...($ref ? [pointedAt($ref, root)] : []), ...allOf].map(inner);
  if (Array.isArray(own.type)) {
    const types = own.type.filter((type) => type !== "null");
    Object.assign(own, { nullable: types.length < own.type.length, type: types.length === 1 ? types[0] : undefined });
    if (types.length > 1) own.variants = types.map((type) => inner({ ...given, type, default: undefined }));
  }
  if ("const" in own) own.enum = [own.const];
  if (anyOf ?? oneOf) parts.push(union((anyOf ?? oneOf).map(inner)));
  return [...parts, own].reduce(merge, {});
}

/** @param {Schema[]} all @returns {Schema} */
function union(all) {
  const variants = all.filter((variant) => variant.type !== "null");
  const nullable = variants.length < all.length;
  if (variants.length === 1) return { nullable, ...variants[0] };
  return variants.every((variant) => variant.enum)
    ? { nullable, enum: variants.flatMap((variant) => variant.enum) }
    : { nullable, variants };
}

/** @param {Schema} base @param {Schema} more @returns {Schema} */
function merge(base, more) {
  const properties = (base.properties || more.properties) && { ...base.properties, ...more.properties };
  return { ...base, ...more, properties, required: [...(base.required ?? []), ...(more.required ?? [])] };
}

/** @param {string} reference @param {Schema} root */
function pointedAt(reference, root) {
  if (reference !== "#" && !reference.startsWith("#/")) return undefined;
  const keys = reference.split("/").slice(1);
  return keys.reduce((part, key) => part?.[decodeURIComponent(key).replaceAll("~1", "/").replaceAll("~0", "~")], root);
}

/** @param {Schema} schema */
export const hasFields = (schema) => Object.keys(schema.properties ?? {}).length > 0 && !schema.variants;

/** A few words on what it takes. @param {Schema} schema */
export function summary(schema) {
  const [least, most] = [schema.minimum, schema.maximum].map((bound) => JSON.stringify(bound));
  const range = least && most ? `${least} to ${most}` : least ? `${least} or more` : most && `up to ${most}`;
  if (schema.enum || schema.variants || hasFields(schema)) return "";
  /** @type {Record<string, string>} */
  const names = {
    string: schema.format ?? "text",
    integer: "whole number",
    number: "number",
    boolean: "",
    array: "list",
  };
  return [names[schema.type] ?? "JSON", range].filter(Boolean).join(", ");
}
