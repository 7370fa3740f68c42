import { add } from "./elements.js";

function showWish(list, title) {
  const item = add(list, "li", { textContent: title });
  add(item, "input", { type: "checkbox", ariaLabel: "Granted" }).onchange = function grant() {
    item.classList.toggle("granted");
  };
}

export function showWishes(page) {
  const field = add(page, "input", { placeholder: "A book that you miss" });
  const list = add(page, "ul");
  field.onkeydown = function wish(event) {
    if (event.key === "Enter") showWish(list, field.value.trim());
  };
}
