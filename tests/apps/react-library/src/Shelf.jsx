import { useEffect, useState } from "react";
import { get } from "./api.js";
import { totalFee } from "./fees.js";

function Row({ book }) {
  return (
    <li>
      <a href={`/books/${book.id}`}>{book.title}</a> by {book.author.name}
    </li>
  );
}

export function Shelf() {
  const [books, setBooks] = useState([]);
  const [total, setTotal] = useState("");
  useEffect(() => {
    get("books").then(setBooks);
  }, []);

  function addUp() {
    setTotal(totalFee(books));
  }

  return (
    <section>
      <h1>On the shelf</h1>
      <ul>
        {books.map((book) => (
          <Row key={book.id} book={book} />
        ))}
      </ul>
      <button onClick={addUp}>Add up the fees</button>
      <output>{total}</output>
    </section>
  );
}
