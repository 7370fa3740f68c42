import { get } from "$lib/server/api.js";

export async function load() {
  const books = await get("books");
  return { books: books.filter((book) => book.title) };
}
