import { useEffect, useState } from "react";
import { get, post } from "./api.js";
import { formatFee } from "./fees.js";

export function Book({ id }) {
  const [book, setBook] = useState(null);
  const [receipt, setReceipt] = useState("");
  useEffect(() => {
    get(`books/${id}`).then(setBook);
  }, [id]);

  async function reserve(event) {
    event.preventDefault();
    const reply = await post("reservations", { email: event.target.email.value });
    setReceipt(`Reserved for ${reply.reservation.days} days`);
  }

  if (!book) return <p>Loading</p>;
  return (
    <section>
      <h1>{book.title}</h1>
      <p>{formatFee(book.fee)} a week</p>
      <form onSubmit={reserve}>
        <input name="email" type="email" aria-label="Email" required />
        <button>Reserve</button>
      </form>
      <p>{receipt}</p>
      <button onClick={() => post(`books/${id}/delete`)}>Delete this book</button>
    </section>
  );
}
