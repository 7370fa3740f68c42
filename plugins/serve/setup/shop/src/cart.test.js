import assert from "node:assert";
import { total } from "./cart.js";

const tea = { price: { cents: 450, currency: "EUR" } };

assert.equal(total({ items: [tea] }), "4.50 EUR");
assert.equal(total({ items: [tea, tea, tea] }), "12.15 EUR");
