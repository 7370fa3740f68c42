"use client";

import { useState } from "react";
import { totalFee } from "../lib/fees.js";

export function Total({ books }) {
  const [total, setTotal] = useState("");

  function addUp() {
    setTotal(totalFee(books));
  }

  return (
    <div>
      <span>{books.length} books</span>
      <button onClick={addUp}>Add up the fees</button>
      <output>{total}</output>
    </div>
  );
}
