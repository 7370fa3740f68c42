import { total } from "./cart.js";

const cart = { items: [] };

document.querySelector("#add").addEventListener("click", () => {
  cart.items.push({ name: "Green tea", price: { cents: 450, currency: "EUR" } });
  document.querySelector("#cart").textContent = `Green tea × ${cart.items.length}`;
});

document.querySelector("#pay").addEventListener("click", function pay() {
  document.querySelector("#receipt").textContent = `Paid ${total(cart)} at ${new Date().toLocaleTimeString()}`;
});
