import { get, post } from "../../../lib/api.js";
import { formatFee } from "../../../lib/fees.js";

async function reserve(fields) {
  "use server";
  await post("reservations", { email: fields.get("email").trim() });
}

export default async function Book({ params }) {
  const { id } = await params;
  const book = await get(`books/${id}`);
  return (
    <main>
      <h1>{book.title}</h1>
      <p>{formatFee(book.fee)} a week</p>
      <form action={reserve}>
        <input name="email" type="email" aria-label="Email" required />
        <button>Reserve</button>
      </form>
    </main>
  );
}
