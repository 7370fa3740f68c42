import { type MouseEvent, useEffect, useRef, useState } from "react";

function Clock() {
  const [ticks, setTicks] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTicks((count) => count + 1), 200);
    return () => clearInterval(timer);
  }, []);
  return <p id="clock">{ticks}</p>;
}

function paint(event: MouseEvent<HTMLCanvasElement>) {
  event.currentTarget.getContext("2d")!.fillRect(0, 0, 9, 9);
}

export function Harmless() {
  const [quantity, setQuantity] = useState(0);
  const [menu, setMenu] = useState(false);
  const [stock, setStock] = useState("");
  const host = useRef<HTMLDivElement>(null);
  const note = useRef<HTMLInputElement>(null);
  useEffect(() => {
    if (!host.current!.shadowRoot) host.current!.attachShadow({ mode: "open" });
  }, []);
  return (
    <section>
      <Clock />
      <p id="prose">Words that a reader may want to select.</p>
      <button id="more" onClick={() => setQuantity((count) => Math.min(count + 1, 2))}>+</button>
      <output>{quantity}</output>
      <canvas id="sketch" width="60" height="30" style={{ cursor: "pointer" }} onClick={paint} />
      <button id="copy" onClick={() => navigator.clipboard.writeText("A1").catch(() => {})}>Copy</button>
      <button id="help" onClick={() => window.open("about:blank")}>Help</button>
      <button id="sold-out" disabled>Sold out</button>
      <button id="menu" onMouseDown={() => setMenu(true)}>Menu</button>
      <button id="stock" onClick={() => fetch("/api/slow").then(() => setStock("In stock"))}>Stock</button>
      <button id="shadow" onClick={() => host.current!.shadowRoot!.append("x")}>Shadow</button>
      <button id="fill" onClick={() => (note.current!.value = "gift")}>Fill</button>
      <button id="theme" onClick={() => document.documentElement.classList.toggle("dark")}>Theme</button>
      <button id="ignored" data-vagus-ignore>Ignored</button>
      <input id="note" ref={note} aria-label="Note" />
      <div id="blank" style={{ height: 40 }} />
      <div ref={host} />
      <p>{stock}</p>
      {menu && <ul><li>Account</li></ul>}
    </section>
  );
}
