// This page has long been at fault: a missing feed, a button that throws, and one that does nothing.
import { useEffect } from "react";
import { get } from "./api.js";

function printCatalogue() {
  window.printer.start();
}

export function About() {
  useEffect(() => {
    get("news");
    console.error("The opening hours are out of date");
  }, []);
  return (
    <section>
      <h1>About us</h1>
      <button onClick={printCatalogue}>Print the catalogue</button>
      <button>Subscribe</button>
    </section>
  );
}
