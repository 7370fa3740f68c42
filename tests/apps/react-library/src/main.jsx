import { createRoot } from "react-dom/client";
import { About } from "./About.jsx";
import { Book } from "./Book.jsx";
import { Shelf } from "./Shelf.jsx";

function App() {
  const [, section, id] = location.pathname.split("/");
  return (
    <main>
      <nav>
        <a href="/">Shelf</a> <a href="/about">About</a> <a href="/logout">Sign out</a>
      </nav>
      {section === "books" ? <Book id={id} /> : section === "about" ? <About /> : <Shelf />}
    </main>
  );
}

createRoot(document.getElementById("root")).render(<App />);
