import js from "@eslint/js";

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "html"];

export default [
  js.configs.recommended,
  {
    rules: {
      // The type check finds undefined names, and it knows the browser's globals.
      "no-undef": "off",
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-var": "error",
      "prefer-const": "error",
      "no-duplicate-imports": "error",
      "no-restricted-imports": [
        "error",
        { patterns: [{ regex: "^(?!page/\\w+\\.js$)", message: "The page's import map has only page/NAME.js." }] },
      ],
      "no-restricted-properties": [
        "error",
        ...markup.map((property) => ({ property, message: "Use element(), so that no name can become markup." })),
      ],
    },
  },
];
