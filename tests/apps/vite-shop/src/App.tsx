import { useState } from "react";
import { total } from "./cart";
import { Faults } from "./Faults";
import { Harmless } from "./Harmless";

export function App() {
  const [paid, setPaid] = useState("");
  return (
    <main>
      <h1>Shop</h1>
      <button id="pay" onClick={() => setPaid(`Paid ${total({ items: [] })}`)}>
        Pay
      </button>
      <p id="receipt">{paid}</p>
      <Faults />
      <Harmless />
    </main>
  );
}
