import js from "@eslint/js";

const globals = (...names) => ({ globals: Object.fromEntries(names.map((name) => [name, "readonly"])) });

export default [
  js.configs.recommended,
  {
    languageOptions: globals("console", "performance"),
    rules: { eqeqeq: "error", "prefer-const": "error", "no-var": "error" },
  },
  // These run only in Node.js.
  {
    files: ["**/*.mjs", "**/test-host.js"],
    languageOptions: globals("Buffer", "process", "TextDecoder", "TextEncoder"),
  },
];
