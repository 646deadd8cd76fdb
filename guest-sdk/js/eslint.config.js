import js from "@eslint/js";

const globals = (...names) => ({ globals: Object.fromEntries(names.map((name) => [name, "readonly"])) });

export default [
  js.configs.recommended,
  {
    languageOptions: globals("console", "performance", "queueMicrotask"),
    rules: { eqeqeq: "error", "prefer-const": "error", "no-var": "error" },
  },
  // A check need not export what the interpreter looks for.
  { rules: { "no-unused-vars": ["error", { varsIgnorePattern: "^(validate|validate_all|validateAll|FILES)$" }] } },
  // tsc knows the browser's names.
  { files: ["host/server/page/*.js"], rules: { "no-undef": "off" } },
  // These run only in Node.js.
  {
    files: ["**/*.mjs", "**/memory-host.js"],
    languageOptions: globals("Buffer", "process", "TextDecoder", "TextEncoder"),
  },
];
