"use client";

// This page has long been at fault: it has a button that throws.
function printCatalogue() {
  window.printer.start();
}

export default function About() {
  return (
    <main>
      <h1>About us</h1>
      <button onClick={printCatalogue}>Print the catalogue</button>
    </main>
  );
}
