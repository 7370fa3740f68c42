// This page has long been at fault: a missing feed, and a button that throws.
import { get } from "./api.js";
import { add } from "./elements.js";

function printCatalogue() {
  window.printer.start();
}

export function showAbout(page) {
  get("news");
  add(page, "h1", { textContent: "About us" });
  add(page, "button", { textContent: "Print the catalogue", onclick: printCatalogue });
}
