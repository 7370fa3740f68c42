import { get } from "../lib/api.js";
import { Total } from "./total.jsx";

export default async function Shelf() {
  const books = await get("books");
  return (
    <main>
      <h1>On the shelf</h1>
      {books.map((book) => (
        <p key={book.id}>
          <a href={`/books/${book.id}`}>{book.title}</a> by {book.author.name}
        </p>
      ))}
      <Total books={books} />
    </main>
  );
}
