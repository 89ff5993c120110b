import js from "@eslint/js";

export default [
  js.configs.recommended,
  {
    rules: {
      "no-undef": "off", // tsc knows the browser's globals, and checks this
      eqeqeq: ["error", "smart"],
      "prefer-const": "error",
      "no-var": "error",
      "max-len": ["error", 100],
      "max-lines-per-function": ["error", 70],
      // Users' text must never be parsed as markup.
      "no-restricted-properties": ["error", { property: "innerHTML" }, { property: "outerHTML" },
        { property: "insertAdjacentHTML" }],
    },
  },
];
