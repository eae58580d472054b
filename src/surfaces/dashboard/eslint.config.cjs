// The linters are installed outside the checkout; `make lint` sets NODE_PATH to them.
const { configs } = require("@eslint/js");

module.exports = [
  configs.recommended,
  {
    rules: {
      // The type checker knows the browser's globals, and reports any other name.
      "no-undef": "off",
      eqeqeq: ["error", "smart"],
      "prefer-const": "error",
      "max-lines-per-function": ["error", 60],
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
      ],
    },
  },
];
