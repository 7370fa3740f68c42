"""Which requests lead to a changed line, in each framework's own way of writing it."""

import re

import pytest

from tests.support.project import write_files
from vagus.bus.topics.changes import Change
from vagus.plugins.check.route_map.reach import Reach, ServerCode, modules
from vagus.plugins.check.shared.guard.source import AppSource
from vagus.plugins.toolkit.repository.project_files import list_files

FLASK = {
    "shop/__init__.py": """
from flask import Flask
LIMIT = 10
def create_app():
    app = Flask(__name__)  # factory
    from . import books, pages
    app.register_blueprint(books.bp)
    app.register_blueprint(pages.bp)
    app.register_blueprint(pages.admin, url_prefix="/staff")
    @app.context_processor
    def year():
        return {"year": 1}  # processor
    @app.errorhandler(404)
    def lost(error):
        return "lost"  # error handler
    return app
""",
    "shop/books.py": """
from flask import Blueprint, render_template, request
from . import store
from .prices import total as price_of
bp = Blueprint("books", __name__, url_prefix="/books")

@bp.before_request
def count():
    pass  # blueprint's hook

@bp.get("/<name>")
def show(name):
    price_of(store.Book(name).title())  # show
    return render_template("book.html")

@bp.route("/new", methods=["GET", "POST"])
def new():
    unused = 1
    if request.method == "POST":
        store.insert(unused)  # posted
        return "done"
    return "form"  # form

def unused():
    pass  # shadowed by a variable
""",
    "shop/pages.py": """
from flask import Blueprint
bp = Blueprint("pages", __name__)
admin = Blueprint("admin", __name__, url_prefix="/admin")
forgotten = Blueprint("forgotten", __name__)

@bp.route("/")
def home(thing=None):
    return thing.describe() + thing.only_here() + thing.get("x")  # home

@admin.route("/")
def overview():
    return ""  # overview

@forgotten.route("/old")
def old():
    return ""  # never registered
""",
    "shop/store.py": """
class Book:
    def __init__(self, name):
        self.name = name  # constructor
    def title(self):
        return self.name  # method
    def describe(self):
        return ""  # ambiguous
    def get(self, key):
        return ""  # named like a dictionary's
class Author:
    def describe(self):
        return ""
    def title(self):
        return ""  # another class's method
    def only_here(self):
        return ""  # the only one
def insert(book):
    pass  # insert
def total(book):
    pass  # namesake
""",
    "shop/prices.py": "def total(book):\n    return 1  # helper\n",
    "shop/script.py": "RATE = 3\n",
    "shop/templates/book.html": '{% extends "base.html" %}{% include "parts/row.html" %}{# {% include "old.html" %} #}',
    "shop/templates/base.html": "<p>base template",
    "shop/templates/parts/row.html": "<p>partial",
    "shop/templates/old.html": "<p>unused template",
}
FLASK_REQUESTS = [
    "GET /",
    "GET /books/7",
    "GET /books/new",
    "POST /books/new",
    "GET /staff/",
    "GET /admin/",
    "GET /old",
]
FLASK_LINES = {
    "# show": ["GET /books/7"],
    "# helper": ["GET /books/7"],
    "# constructor": ["GET /books/7"],
    "# method": ["GET /books/7"],
    "base template": ["GET /books/7"],
    "partial": ["GET /books/7"],
    "# form": ["GET /books/new"],
    "# posted": ["POST /books/new"],
    "# insert": ["POST /books/new"],
    "# home": ["GET /"],
    "# the only one": ["GET /"],
    "# overview": ["GET /staff/"],
    "# blueprint's hook": ["GET /books/7", "GET /books/new", "POST /books/new"],
    "# processor": FLASK_REQUESTS,
    **{mark: [] for mark in ("# namesake", "# ambiguous", "# another class's", "# named like", "# shadowed")},
    **{mark: [] for mark in ("# never registered", "# error handler", "unused template")},
}

DJANGO = {
    "manage.py": 'import os\nos.environ.setdefault("DJANGO_SETTINGS_MODULE", "site1.settings")\n',
    "site1/__init__.py": "",
    "site1/settings.py": """
ROOT_URLCONF = "site1.urls"
INSTALLED_APPS = ["books.apps.BooksConfig"]
MIDDLEWARE = ["books.middleware.Timing"]
TEMPLATES = [{"OPTIONS": {"context_processors": ["books.middleware.brand"]}}]
""",
    "site1/production.py": 'ROOT_URLCONF = "site1.urls"  # other settings\n',
    "site1/urls.py": """
from django.urls import include, path
urlpatterns = [path("books/", include("books.urls"))]
""",
    "books/__init__.py": "",
    "books/urls.py": """
from django.urls import include, path, re_path
from rest_framework.routers import DefaultRouter
from . import views
router = DefaultRouter()
router.register("shelves", views.ShelfViewSet)
urlpatterns = [
    path("", views.BookList.as_view()),  # url table
    path("new/", views.NewBook.as_view()),
    path("api/", include(router.urls)),
    path("<int:pk>/", include([path("", views.detail), path("lend/", views.lend)])),
    re_path(r"^(?P<slug>[-\\w]+)/$", views.by_slug),
]
""",
    "books/views.py": """
from .forms import BookForm
from .models import Book
class BookList(ListView):
    model = Book
    def get_queryset(self):
        return Book.objects.recent()  # queryset
    def spare(self):
        pass  # spare member
class NewBook(FormView):
    form_class = BookForm
    def form_valid(self, form):
        pass  # form_valid
class ShelfViewSet(ViewSet):
    def list(self, request):
        pass  # shelves
    def destroy(self, request, pk):
        pass  # destroy
def detail(request, pk):
    return render(request, "books/detail.html", {"book": get_object_or_404(Book, pk=pk)})
@require_POST
def lend(request, pk):
    one = get_object_or_404(Book, pk=pk)
    one.save()
def by_slug(request, slug):
    pass  # slug
""",
    "books/models.py": """
class Books(Manager):
    def recent(self):
        pass  # manager
class Book(Model):
    objects = Books()
    def save(self):
        pass  # save
    def shouted(self):
        pass  # called by a template
    def __str__(self):
        pass  # printed
""",
    "books/forms.py": """
class BookForm(forms.Form):
    title = forms.CharField()  # field
    def clean_title(self):
        pass  # validation
""",
    "books/middleware.py": """
class Timing:
    def __call__(self, request):
        pass  # middleware
class Spare:
    def __call__(self, request):
        pass  # not in the settings
def brand(request):
    pass  # processor
""",
    "books/templatetags/extras.py": "@register.filter\ndef stars(value):\n    pass  # filter\n",
    "books/templates/books/detail.html": "{{ book }} {{ book.shouted|stars }}",
    "books/templates/books/book_list.html": "<p>default template",
}
DJANGO_REQUESTS = [
    *("GET /books/", "GET /books", "GET /books/new/", "POST /books/new/", "GET /books/7/", "GET /books/tides/"),
    *("GET /books/7/lend/", "POST /books/7/lend/", "GET /books/api/shelves/", "DELETE /books/api/shelves/2/"),
]
DJANGO_LINES = {
    **{mark: ["GET /books/"] for mark in ("# queryset", "# manager", "default template")},
    **{mark: ["GET /books/7/"] for mark in ("# called by a template", "# printed", "# filter")},
    "# field": ["GET /books/new/", "POST /books/new/"],
    "# validation": ["POST /books/new/"],
    "# form_valid": ["POST /books/new/"],
    "# save": ["POST /books/7/lend/"],
    "# slug": ["GET /books/tides/"],
    "# shelves": ["GET /books/api/shelves/"],
    "# destroy": ["DELETE /books/api/shelves/2/"],
    "# middleware": DJANGO_REQUESTS,
    "# processor": DJANGO_REQUESTS,
    "# spare member": [],
    "# not in the settings": [],
}

FASTAPI = {
    "backend/app/__init__.py": "",
    "backend/app/config.py": 'class Settings:\n    API: str = "/api/v1"\nsettings = Settings()\n',
    "backend/app/main.py": """
from app import users
from app.config import settings
def name_of(route):
    pass  # given to the app
app = FastAPI(generate_unique_id_function=name_of)
app.include_router(users.router, prefix=settings.API)
app.include_router(users.hidden, prefix=os.environ["SECRET"])
""",
    "backend/app/users.py": """
def audit():
    pass  # router's dependency
def current():
    pass  # dependency
def only_staff():
    pass  # route's dependency
def now():
    pass  # default
Current = Annotated[str, Depends(current)]
router = APIRouter(prefix="/users", dependencies=[Depends(audit)])
hidden = APIRouter()
class User(BaseModel):
    made: int = Field(default_factory=now)
@router.get("/me")
def me(user: Current) -> User:
    return by_id(user)
@router.get("/{id}", dependencies=[Depends(only_staff)])
def by_id(id):
    pass  # by id
@router.post("/")
def create(user: User):
    pass
@hidden.get("/")
def secret():
    pass  # unknown prefix
""",
}
FASTAPI_REQUESTS = ["GET /api/v1/users/me", "GET /api/v1/users/7", "POST /api/v1/users/", "GET /users/me", "GET /"]
FASTAPI_LINES = {
    "# dependency": ["GET /api/v1/users/me"],
    "# route's dependency": ["GET /api/v1/users/7"],
    "# router's dependency": FASTAPI_REQUESTS[:3],
    "# by id": FASTAPI_REQUESTS[:2],
    "# default": ["POST /api/v1/users/"],
    "# given to the app": [],
    "# unknown prefix": [],
}

EXPRESS = {
    "server.js": """
const express = require("express");
const { guard } = require("./guard");
const app = express();
app.use((req, res, next) => {
  next();  // for all
});
app.get("/", (req, res) => res.render("home"));
app.use("/api", guard);
app.use("/api/books", require("./routes/books"));
app.use("/api/notes", require("./routes/notes")(1));
app.use((req, res) => {
  res.sendStatus(404);  // not found
});
app.use((error, req, res, next) => {
  res.sendStatus(500);  // error handler
});
setInterval(() => {
  console.log(1);  // timer
}, 1000);
""",
    "guard.js": "exports.guard = (req, res, next) => {\n  next();  // guard\n};\n",
    "routes/books.js": """
const router = require("express").Router();
const store = require("../store");
router.get("/new", (req, res) => {
  res.send(`${store.blank()}`);
});
router.route("/:id")
  .get((req, res) => {
    res.json(cache.get("/x"));  // one
  })
  .delete(store.remove);
module.exports = router;
""",
    "routes/notes.js": """
module.exports = function (db) {
  const router = express.Router();
  router.post("/", (req, res) => {
    res.end();  // from a factory
  });
  return router;
};
""",
    "store.js": """
function blank() {
  return 1;  // blank
}
function spare() {
  return 1;  // only exported
}
module.exports = {
  blank,
  spare,
  remove(req, res) {
    res.end();  // remove
  },
};
""",
    "views/home.ejs": "<%- include('parts/top') %>",
    "views/parts/top.ejs": "<p>partial",
}
EXPRESS_REQUESTS = [
    "GET /",
    "GET /api/books/new",
    "GET /api/books/7",
    "DELETE /api/books/7",
    "POST /api/notes",
    "GET /x",
]
EXPRESS_LINES = {
    "// for all": EXPRESS_REQUESTS,
    "// guard": EXPRESS_REQUESTS[1:5],
    "// blank": ["GET /api/books/new"],
    "// one": ["GET /api/books/7"],
    "// remove": ["DELETE /api/books/7"],
    "// from a factory": ["POST /api/notes"],
    "partial": ["GET /"],
    **{mark: [] for mark in ("// only exported", "// not found", "// error handler", "// timer")},
}

NEXT = {
    "package.json": '{"dependencies": {"next": "16"}}',
    "src/middleware.ts": """
export function middleware() {
  go(); // middleware
}
export const config = { matcher: "/api/:path*" };
""",
    "src/app/(shop)/layout.tsx": "export default function Layout() {\n  return <p />; // layout\n}",
    "src/app/about/page.tsx": "export default function About() {\n  return <p />;\n}",
    "src/app/(shop)/books/new/page.tsx": "export default function New() {\n  return <p />;\n}",
    "src/app/(shop)/books/[id]/page.tsx": """
import { Buy } from "@/parts";
export default async function Page() {
  return <Buy />;
}
""",
    "src/app/api/books/route.ts": "export async function POST() {\n  return 1; // post\n}",
    "src/parts/index.ts": 'export * from "./buy";',
    "src/parts/buy.tsx": """
"use client";
import { order } from "../actions";
const LABEL = "Buy"; // constant
export function Buy() {
  const [state, act] = useActionState(order);
  function press() {
    alert(1); // pressed
  }
  useEffect(() => {
    alert(2); // effect
  });
  return <button onClick={press}>{LABEL}</button>;
}
""",
    "src/actions.ts": '"use server";\nexport async function order() {\n  return 1; // action\n}',
}
NEXT_REQUESTS = ["GET /about", "GET /books/new", "GET /books/7", "POST /books/7", "GET /api/books", "POST /api/books"]
NEXT_LINES = {
    "// layout": NEXT_REQUESTS[1:4],
    "// constant": ["GET /books/7", "POST /books/7"],
    "// action": ["POST /books/7"],
    "// post": ["POST /api/books"],
    "// middleware": ["GET /api/books", "POST /api/books"],
    "// pressed": [],
    "// effect": [],
}

SVELTEKIT = {
    "src/hooks.server.js": "export const handle = ({ event, resolve }) => {\n  return resolve(event); // handle\n};",
    "src/routes/+page.svelte": "<p>home</p>",
    "src/routes/books/+layout.server.js": "export function load() {\n  return {}; // layout\n}",
    "src/routes/books/[id]/+page.server.js": """
export const load = () => {
  return {}; // load
};
export const actions = {
  default: async () => {
    return 1; // action
  },
};
""",
    "src/routes/books/[id]/+page.svelte": """
<script>
  import Row from "$lib/Row.svelte";
  function press() {
    alert(1); // pressed
  }
</script>
<Row /><button onclick={() => { press(); }}>press</button>
""",
    "src/lib/Row.svelte": '<script>\n  import { fee } from "@money/fees.js";\n</script>\n<p>{fee(1)} component</p>',
    "src/lib/money/fees.ts": "export function fee(n: number) {\n  return n; // helper\n}",
}
SVELTEKIT_REQUESTS = ["GET /", "GET /books/7", "GET /books/7/__data.json", "POST /books/7"]
SVELTEKIT_LINES = {
    "// handle": SVELTEKIT_REQUESTS,
    "// layout": SVELTEKIT_REQUESTS[1:3],
    "// load": SVELTEKIT_REQUESTS[1:3],
    "// action": ["POST /books/7"],
    "component": ["GET /books/7"],
    "// helper": ["GET /books/7"],
    "// pressed": [],
}

PLAIN = {
    "serve.py": '''
"""A docstring
of two lines."""
class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        # a comment
        if self.path == "/books/new":
            return self.blank()
        if self.path.startswith("/books/"):
            self.one()  # one
        else:
            self.send_error(404)  # the rest
    def do_POST(self):
        pass  # post
    do_PUT = do_POST
    def blank(self):
        pass  # blank
''',
    "serve.js": """
/* A comment
   of two lines. */
http.createServer((req, res) => {
  if (req.method === "POST" && req.url === "/notes") {
    return res.end();  // notes
  }
}).listen(1);
""",
}
PLAIN_REQUESTS = ["GET /", "GET /books/new", "GET /books/7", "POST /notes", "PUT /notes"]
PLAIN_LINES = {
    "# blank": ["GET /books/new"],
    "# one": ["GET /books/7"],
    "# the rest": ["GET /"],
    "# post": ["POST /notes", "PUT /notes"],
    "// notes": ["POST /notes"],
}

OTHERS = {
    "main.go": """
package main

// main serves.
func main() {
	mux.HandleFunc("GET /go/{id}", show)
	mux.HandleFunc("POST /go", func(w http.ResponseWriter, r *http.Request) {
		w.Write(nil) // in place
	})
}

func show(w http.ResponseWriter, r *http.Request) {
	price(1)
}
""",
    "price.go": "func price(n int) int {\n\treturn n // go helper\n}\nfunc idle() {\n\tprice(2) // idle\n}\n",
    "src/BookController.java": """
@RequestMapping("/java")
public class BookController {
    /** Lists
        them. */
    @GetMapping("/books")
    public String list() {
        return prices.describe();
    }

    @DeleteMapping("/books/{id}")
    public void remove(int id) {
        log(id); // java remove
    }

    private static Map<String, Book> spare(int id,
            int other) {
        log(id); // unusual signature
    }
}
""",
    "src/Prices.java": 'class Prices {\n    String describe() {\n        return ""; // java helper\n    }\n}\n',
    "about.php": "<?php\necho 1; // php page\n",
    "src/cats.controller.ts": """
@Controller("cats")
export class Cats {
  @Get(":id")
  one() {
    return 1; // nest
  }
}
""",
}
OTHER_REQUESTS = ["GET /go/7", "POST /go", "GET /java/books", "DELETE /java/books/7", "GET /about.php", "GET /cats/7"]
OTHER_LINES = {
    "// go helper": ["GET /go/7"],
    "// in place": ["POST /go"],
    "// java helper": ["GET /java/books"],
    "// java remove": ["DELETE /java/books/7"],
    "// php page": ["GET /about.php"],
    "// nest": ["GET /cats/7"],
    "// idle": [],
    "// unusual signature": [],
}

APPS = {
    "flask": (FLASK, FLASK_REQUESTS, FLASK_LINES),
    "django": (DJANGO, DJANGO_REQUESTS, DJANGO_LINES),
    "fastapi": (FASTAPI, FASTAPI_REQUESTS, FASTAPI_LINES),
    "express": (EXPRESS, EXPRESS_REQUESTS, EXPRESS_LINES),
    "next": (NEXT, NEXT_REQUESTS, NEXT_LINES),
    "sveltekit": (SVELTEKIT, SVELTEKIT_REQUESTS, SVELTEKIT_LINES),
    "no framework": (PLAIN, PLAIN_REQUESTS, PLAIN_LINES),
    "others": (OTHERS, OTHER_REQUESTS, OTHER_LINES),
}


class Tree:
    def __init__(self, root, files):
        self.root, self.files, self.reach = root, {}, Reach(root, AppSource(root))
        self.write(files)

    def write(self, files):
        self.files |= files
        write_files(self.root, files)

    def of(self, path, lines):
        change = Change(path, "changed", 0, 1, None, None, 0, (), tuple(lines))
        return self.reach.of({path: change.lines}, list_files(self.root))[path]

    def at(self, mark):
        """The code on the one line that has a mark."""
        lines = [(path, *line) for path, text in self.files.items() for line in enumerate(text.split("\n"), 1)]
        [(path, number)] = [(path, number) for path, number, line in lines if mark in line]
        [code] = self.of(path, [number])
        return code

    def reaching(self, mark, requests):
        return [one for one in requests if any(re.fullmatch(regex, one) for regex in self.at(mark).requests)]


@pytest.mark.parametrize("app", APPS)
def test_a_line_is_reached_by_the_requests_that_run_it_and_by_no_other(tmp_path, app):
    files, requests, expected = APPS[app]
    tree = Tree(tmp_path, files)
    assert {mark: tree.reaching(mark, requests) for mark in expected} == expected


@pytest.mark.parametrize("app", APPS)
def test_code_that_waits_for_a_request_does_not_run_at_the_start(tmp_path, app):
    tree = Tree(tmp_path, APPS[app][0])
    assert [mark for mark in APPS[app][2] if tree.at(mark).at_start] == []


@pytest.mark.parametrize(
    ("files", "mark"),
    [
        (FLASK, "LIMIT = 10"),
        (FLASK, "# factory"),
        (DJANGO, "# url table"),
        (DJANGO, "MIDDLEWARE ="),
        (EXPRESS, "const store"),
    ],
)
def test_constants_imports_tables_and_settings_run_at_the_start(tmp_path, files, mark):
    assert Tree(tmp_path, files).at(mark).at_start


@pytest.mark.parametrize(("files", "mark"), [(FLASK, "RATE = 3"), (DJANGO, "# other settings")])
def test_a_file_that_the_app_does_not_load_does_not_run_at_the_start(tmp_path, files, mark):
    code = Tree(tmp_path, files).at(mark)
    assert code == ServerCode(code.lines)


def test_the_function_is_named_with_a_request_that_would_run_it(tmp_path):
    tree = Tree(tmp_path, FLASK)
    named = [(code.function, code.example) for code in map(tree.at, ("# method", "# insert", "partial"))]
    assert named == [("Book.title", "GET /books/*"), ("insert", "POST /books/new"), ("row.html", "GET /books/*")]


def test_a_page_that_only_the_browser_routes_to_is_no_route(tmp_path):
    files = {"package.json": "{}", "src/pages/About.jsx": "export default function About() {\n  return 1; // page\n}"}
    assert Tree(tmp_path, files).at("// page").requests == ()


@pytest.mark.parametrize("app", APPS)
def test_every_line_is_in_one_group_however_a_file_is_cut_short(tmp_path, app):
    tree = Tree(tmp_path, APPS[app][0])
    for path, text in APPS[app][0].items():
        for end in range(0, len(text), 37):
            tree.write({path: text[:end]})
            lines = range(1, text.count("\n") + 3)
            assert sorted(line for code in tree.of(path, lines) for line in code.lines) == list(lines)
        tree.write({path: text})


def test_a_missing_or_endlessly_nested_file_is_not_reached(tmp_path):
    tree = Tree(tmp_path, FLASK | {"shop/prices.py": "x = " + "[" * 5000 + "]" * 5000})
    assert tree.of("gone.py", [1]) == [ServerCode((1,))]
    assert tree.of("shop/prices.py", [1])[0].requests == ()


def test_after_an_edit_only_that_file_is_read_again(tmp_path, monkeypatch):
    tree, read = Tree(tmp_path, FLASK), []
    assert tree.at("# namesake").requests == ()
    monkeypatch.setattr(modules, "read_source", lambda file: read.append(file.name) or file.read_text())
    tree.write({"shop/prices.py": "from .store import total\n"})
    assert tree.at("# namesake").example == "GET /books/*"
    assert set(read) == {"prices.py"}


def test_code_past_the_limit_on_source_is_not_reached(tmp_path, monkeypatch):
    tree = Tree(tmp_path, FLASK)
    monkeypatch.setattr(modules, "MOST_BYTES", len(FLASK["shop/__init__.py"]))
    assert tree.at("# helper").requests == ()
