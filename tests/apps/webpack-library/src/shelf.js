import { get } from "./api.js";
import { add } from "./elements.js";
import { totalFee } from "./fees.js";

function showRow(page, book) {
  add(page, "p", { textContent: `${book.title} by ${book.author.name}` });
}

export async function showShelf(page) {
  const books = await get("books");
  add(page, "h1", { textContent: "On the shelf" });
  for (const book of books) showRow(page, book);
  const total = add(page, "output");

  function addUp() {
    total.textContent = totalFee(books);
  }

  add(page, "button", { textContent: "Add up the fees", onclick: addUp });
}
