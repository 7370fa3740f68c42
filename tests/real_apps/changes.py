"""The mistakes and the harmless changes that are made to each library app."""

from tests.real_apps.rig import Change


def one(name, file, old, new, line=None, **options):
    """A change to one file. `line` is the text of the line at fault, or its file and text."""
    return Change(name, [(file, old, new)], (file, line) if isinstance(line, str) else line, **options)


def with_fees(folder):
    fees = f"{folder}/fees.js"
    return [
        one("a comment", fees, "export function totalFee", "// Fees are weekly.\nexport function totalFee"),
        one("a renamed variable", fees, "sum", "total"),
        one(
            "an unused export",
            fees,
            "export function formatFee",
            "export const WEEKS = 2;\n\nexport function formatFee",
        ),
    ]


MISTAKES = {
    "react": [
        one("a null access in a render", "src/Shelf.jsx", "book.author.name", "book.writer.name", "book.writer"),
        one("a prop renamed in the parent", "src/Shelf.jsx", "book={book}", "item={book}", "{book.title}"),
        one("a wrong import", "src/Book.jsx", "./fees.js", "./fee.js", "./fee.js"),
        one("an unclosed tag", "src/Book.jsx", "{book.title}</h1>", "{book.title}", "</section>"),
        one(
            "a handler that throws", "src/fees.js", "book.fee.amount", "book.price.amount", "book.price", by_shell=True
        ),
        one("a control gone dead", "src/Shelf.jsx", " onClick={addUp}", "", "Add up the fees"),
        one("a reply misread after a write", "src/Book.jsx", "reply.reservation.", "reply.booking.", "reply.booking"),
        one(
            "an endless effect",
            "src/Shelf.jsx",
            'get("books").then(setBooks);\n  }, []);',
            "setBooks([]);\n  });",
            "setBooks([])",
        ),
    ],
    "vue": [
        one("a null access in a template", "src/BookRow.vue", "book.author.name", "book.writer.name", "book.writer"),
        one("a component not imported", "src/Shelf.vue", 'import BookRow from "./BookRow.vue";\n', "", "<BookRow"),
        one("an unclosed tag", "src/Book.vue", "{{ book.title }}</h1>", "{{ book.title }}", "<h1>"),
        one(
            "a renamed export",
            "src/fees.js",
            "function totalFee",
            "function sumFees",
            ("src/Shelf.vue", "{ totalFee }"),
        ),
        one("a wrong mount selector", "src/main.js", '"#app"', '"#root"', "#root"),
        Change(
            "a bug on another route, then a harmless edit",
            [("src/Book.vue", "(book.fee)", "(book.price)"), ("src/App.vue", ">Shelf<", ">Books<")],
            ("src/fees.js", "toFixed"),
        ),
    ],
    "svelte": [
        one("a load that throws", "src/routes/+page.server.js", "books.filter", "books.items.filter", "books.items"),
        one("a wrong import", "src/routes/+page.server.js", "server/api.js", "server/apis.js", "apis.js"),
        one("window in the server", "src/routes/+page.svelte", '$state("")', "$state(window.name)", "window.name"),
        one("an unclosed block", "src/routes/books/[id]/+page.svelte", "days</p>{/if}", "days</p>", "{#if form}"),
        one(
            "a handler that throws",
            "src/routes/+page.svelte",
            "totalFee(data.books)",
            "totalFee(data.shelf.books)",
            "data.shelf",
        ),
        one(
            "a renamed form field",
            "src/routes/books/[id]/+page.svelte",
            'name="email"',
            'name="mail"',
            ("src/routes/books/[id]/+page.server.js", 'get("email")'),
        ),
    ],
    "next": [
        one("a server component that throws", "app/page.jsx", "book.author.name", "book.writer.name", "book.writer"),
        one("a handler that throws", "app/total.jsx", "totalFee(books)", "totalFee(books.all.list)", "books.all"),
        one("a wrong import", "app/total.jsx", "lib/fees.js", "lib/fee.js", "lib/fee.js"),
        one("a hydration error", "app/total.jsx", "{books.length} books", "{typeof window} books"),
    ],
    "webpack": [
        one("a null access", "src/shelf.js", "book.author.name", "book.writer.name", "book.writer"),
        one("a syntax error", "src/wishes.js", 'add(page, "ul");', 'add(page, "ul";', '"ul";'),
        one("a wrong import", "src/wishes.js", "./elements.js", "./element.js", "./element.js"),
        one("a bug two steps in", "src/wishes.js", "item.classList", "item.classes", "item.classes"),
        one("a page gone blank", "src/index.js", "\nroute();", ""),
        one(
            "an endless loop",
            "src/shelf.js",
            "total.textContent = totalFee(books);",
            "while (books.length) totalFee;",
            "while",
        ),
    ],
    "flask": [
        one("a renamed column", "store.py", "SELECT id, title", "SELECT id, name", ("store.py", "execute(statement")),
        one("a wrong url_for", "templates/shelf.html", "url_for('book'", "url_for('books'", "url_for"),
        one(
            "a renamed form field", "templates/donate.html", 'name="title"', 'name="book"', ("app.py", 'form["title"]')
        ),
        one(
            "a changed signature",
            "store.py",
            "def find_book(number)",
            "def find_book(shelf, number)",
            ("app.py", "find_book(number)"),
        ),
        one(
            "a null access in a template",
            "templates/book.html",
            "book.author.upper",
            "book.writer.name.upper",
            "book.writer",
        ),
    ],
}

HARMLESS = {
    "react": [
        *with_fees("src"),
        one("a renamed label", "src/Shelf.jsx", "Add up the fees", "Total"),
        one(
            "old errors moved down",
            "src/About.jsx",
            "function printCatalogue",
            "const COPIES = 1;\n\nfunction printCatalogue",
        ),
        one("an old error's function renamed", "src/About.jsx", "printCatalogue", "print"),
        one("an old error's button renamed", "src/About.jsx", "Print the catalogue", "Print"),
        one("a removed control", "src/About.jsx", "<button>Subscribe</button>", ""),
        one(
            "a call to another host",
            "src/Shelf.jsx",
            "    setTotal(",
            '    fetch("ELSEWHERE/hit");\n    setTotal(',
        ),
        one("a picture from another host", "src/About.jsx", "</h1>", '</h1><img src="ELSEWHERE/house.png" alt="" />'),
        one("a warning", "src/main.jsx", "function App", 'console.warn("Started");\n\nfunction App'),
    ],
    "vue": [
        *with_fees("src"),
        one("a style", "src/Shelf.vue", "teal", "navy"),
        one("a heading beside old errors", "src/About.vue", "About us", "Who we are"),
        Change(
            "a new component",
            [
                ("src/Hint.vue", "", "<template><small>Fees are weekly.</small></template>\n"),
                ("src/Shelf.vue", "<output>", "<Hint /><output>"),
                ("src/Shelf.vue", "import BookRow", 'import Hint from "./Hint.vue";\nimport BookRow'),
            ],
        ),
        Change(
            "a route removed with its link",
            [
                ("src/App.vue", ' <RouterLink to="/about">About</RouterLink>', ""),
                ("src/main.js", '  { path: "/about", component: () => import("./About.vue") },\n', ""),
            ],
        ),
    ],
    "svelte": [
        *with_fees("src/lib"),
        one("a load rewritten", "src/routes/+page.server.js", "books.filter((book) => book.title)", "[...books]"),
        one(
            "an old 500 moved down",
            "src/routes/about/archive/+page.server.js",
            "export function",
            "export const ssr = true;\n\nexport function",
        ),
        one(
            "a new field",
            "src/routes/books/[id]/+page.svelte",
            "  <button>",
            '  <input name="note" required />\n  <button>',
        ),
    ],
    "next": [
        *with_fees("lib"),
        one("a heading", "app/page.jsx", "On the shelf", "Books"),
        one("a heading beside an old error", "app/about/page.jsx", "About us", "Who we are"),
    ],
    "webpack": [
        *with_fees("src"),
        one(
            "a late response",
            "src/shelf.js",
            "total.textContent = totalFee(books);",
            "setTimeout(() => (total.textContent = totalFee(books)), 400);",
        ),
        one(
            "a response that does not show",
            "src/shelf.js",
            "setTimeout(() => (total.textContent = totalFee(books)), 400);",
            "alert(totalFee(books));",
        ),
        Change(
            "an old error moved to another file",
            [
                ("src/printing.js", "", "export function printCatalogue() {\n  window.printer.start();\n}\n"),
                (
                    "src/about.js",
                    "function printCatalogue() {\n  window.printer.start();\n}",
                    'import { printCatalogue } from "./printing.js";',
                ),
            ],
        ),
        Change(
            "a script from another host",
            [
                ("public/index.html", "<script", '<script src="ELSEWHERE/charts.js"></script>\n<script'),
                (
                    "src/wishes.js",
                    '  const list = add(page, "ul");',
                    '  const list = add(page, "ul");\n  Charts.draw(list);',
                ),
            ],
        ),
    ],
    "flask": [
        one("a docstring", "store.py", "def list_books():", 'def list_books():\n    """Every book."""'),
        one("an order", "store.py", "author FROM books", "author FROM books ORDER BY title", by_shell=True),
        one("a heading", "templates/shelf.html", "On the shelf", "Books"),
        one("an old 500 moved down", "app.py", '@app.get("/archive")', 'OPENED = 1901\n\n\n@app.get("/archive")'),
        one(
            "a stricter form",
            "app.py",
            "        add_book(request",
            '        if " " not in request.form["title"]:\n            return "Two words, please", 400\n'
            "        add_book(request",
        ),
        Change("a renamed function", [("store.py", "find_book", "get_book"), ("app.py", "find_book", "get_book")]),
        Change("a moved page", [("app.py", '"/books/<int:number>"', '"/titles/<int:number>"')]),
    ],
}
