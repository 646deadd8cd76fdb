// The types of fields: each checks a value, and has a JSON Schema.

import { isObject } from "./json.js";

/** @typedef {Record<string, Type<any, any>>} Fields */
/**
 * @template {Fields} F
 * @typedef {{ [K in keyof F]: ReturnType<F[K]["check"]> }} Values
 */
/**
 * What a constructor takes: fields with a default may be left out.
 * @template {Fields} F
 * @typedef {Partial<Values<F>> & Pick<Values<F>, { [K in keyof F]: F[K]["required"] extends true ? K : never }[keyof F]>} Given
 */

/**
 * @template T
 * @template {boolean} [Required=true]
 */
export class Type {
  /**
   * @param {() => Record<string, unknown>} schema Only `describe` needs it, so a call does not pay for it.
   * @param {(value: any, where: string) => T} check Gives the value with its defaults, or throws a `TypeError`.
   * @param {Required} required
   */
  constructor(schema, check, required) {
    this.schema = schema;
    this.check = check;
    this.required = required;
  }

  /**
   * May be left out. Each event gets its own copy of `fallback`.
   * @param {T} fallback
   * @returns {Type<T, false>}
   */
  default(fallback) {
    const text = JSON.stringify(this.check(fallback, "the default"));
    return new Type(
      () => ({ ...this.schema(), default: fallback }),
      (value, where) => (value === undefined ? JSON.parse(text) : this.check(value, where)),
      false,
    );
  }

  /**
   * May be `null`, and is if left out.
   * @returns {Type<T | null, false>}
   */
  optional() {
    return new Type(
      () => ({ anyOf: [this.schema(), { type: "null" }] }),
      (value, where) => (value === undefined || value === null ? null : this.check(value, where)),
      false,
    );
  }

  /**
   * Adds JSON Schema keywords, such as `description` or `minimum`. The host enforces them where it checks a payload.
   * @param {Record<string, unknown>} keywords
   * @returns {Type<T, Required>}
   */
  with(keywords) {
    return new Type(() => ({ ...this.schema(), ...keywords }), this.check, this.required);
  }
}

/** @type {(value: unknown, where: string, expected: string) => never} */
function misfit(value, where, expected) {
  if (value === undefined) throw new TypeError(`${where} is missing`);
  const shown = typeof value === "string" || typeof value === "object" ? JSON.stringify(value) : String(value);
  throw new TypeError(`${where} must be ${expected}, not ${shown.length > 60 ? `${shown.slice(0, 60)}…` : shown}`);
}

/** @type {(type: string, expected: string, fits: (value: unknown) => boolean) => Type<any>} */
const scalar = (type, expected, fits) =>
  new Type(
    () => ({ type }),
    (value, where) => (fits(value) ? value : misfit(value, where, expected)),
    true,
  );

/** @type {(type: unknown, where: string) => void} */
export function requireType(type, where) {
  if (!(type instanceof Type)) throw new TypeError(`${where} needs a type from \`t\`, such as \`t.string\``);
}

/**
 * Checks each of `fields` in `values`, and puts it in `target`.
 * @type {(target: any, fields: Fields, values: any, where: string) => any}
 */
export function fill(target, fields, values, where) {
  if (!isObject(values)) misfit(values, where, "an object");
  for (const name in fields) target[name] = fields[name].check(values[name], `${where}.${name}`);
  return target;
}

/** @type {(fields: Fields) => Record<string, unknown>} */
export function objectSchema(fields) {
  const entries = Object.entries(fields);
  return {
    type: "object",
    properties: Object.fromEntries(entries.map(([name, type]) => [name, type.schema()])),
    required: entries.filter(([, type]) => type.required).map(([name]) => name),
  };
}

/**
 * The types that a field may have.
 * @example
 * const Order = event("Order", { items: t.array(t.string), size: t.enum("small", "large").default("small") });
 */
export const t = Object.freeze({
  /** @type {Type<string>} */
  string: scalar("string", "a string", (value) => typeof value === "string"),
  /**
   * One past ±2^53 that a number would round arrives as a `bigint`.
   * @type {Type<number>}
   */
  integer: scalar("integer", "an integer", (value) => Number.isInteger(value) || typeof value === "bigint"),
  /** @type {Type<number>} */
  number: new Type(
    () => ({ type: "number" }),
    (value, where) =>
      Number.isFinite(value) ? value : typeof value === "bigint" ? Number(value) : misfit(value, where, "a number"),
    true,
  ),
  /** @type {Type<boolean>} */
  boolean: scalar("boolean", "true or false", (value) => typeof value === "boolean"),
  /**
   * Any JSON value; `null` if left out.
   * @type {Type<any, false>}
   */
  any: new Type(
    () => ({}),
    (value) => value ?? null,
    false,
  ),

  /**
   * @template T
   * @param {Type<T, boolean>} item
   * @returns {Type<T[]>}
   */
  array(item) {
    requireType(item, "`t.array`");
    return new Type(
      () => ({ type: "array", items: item.schema() }),
      (value, where) =>
        Array.isArray(value)
          ? value.map((each, index) => item.check(each, `${where}[${index}]`))
          : misfit(value, where, "an array"),
      true,
    );
  },

  /**
   * An object with these fields. Any others are kept as they are.
   * @template {Fields} F
   * @param {F} fields
   * @returns {Type<Values<F>>}
   */
  object(fields) {
    for (const name in fields) requireType(fields[name], `the field \`${name}\``);
    return new Type(
      () => objectSchema(fields),
      (value, where) => fill({ ...value }, fields, value, where),
      true,
    );
  },

  /**
   * An object with any keys, and values of one type.
   * @template T
   * @param {Type<T, boolean>} item
   * @returns {Type<Record<string, T>>}
   */
  record(item) {
    requireType(item, "`t.record`");
    return new Type(
      () => ({ type: "object", additionalProperties: item.schema() }),
      (value, where) =>
        isObject(value) && !(value instanceof Map)
          ? Object.fromEntries(Object.entries(value).map(([key, each]) => [key, item.check(each, `${where}.${key}`)]))
          : misfit(value, where, "a plain object"),
      true,
    );
  },

  /**
   * One of these values.
   * @template {(string | number | boolean)[]} V
   * @param {V} values
   * @returns {Type<V[number]>}
   */
  enum(...values) {
    return new Type(
      () => ({ enum: values }),
      (value, where) => (values.includes(value) ? value : misfit(value, where, `one of ${JSON.stringify(values)}`)),
      true,
    );
  },
});
