import contextlib
import re

import pytest

from tests.support.project import commit, write_files
from vagus import Actor, Query, answers
from vagus.bus.topics.changes import ListChanges, MarkTree
from vagus.plugins.check.project_checks.selection import Lead, Selector
from vagus.testing import open_test_kernel

PYTHON = {
    "pyproject.toml": "",
    "README.md": "A shop.\n",
    "src/shop/__init__.py": "from shop.money import round_cents, spell\nfrom shop.cart import Cart\n",
    "src/shop/money.py": (
        "CENTS = 100\n\n"
        "def round_cents(amount):\n    return round(amount * CENTS)\n\n"
        "def spell(amount):\n    return str(amount)\n"
    ),
    "src/shop/cart.py": (
        "from shop.money import round_cents\n\n"
        "class Cart:\n"
        "    def __init__(self):\n        self.items = []\n\n"
        "    def total(self):\n        return round_cents(sum(self.items))\n\n"
        "    def show(self):\n        return render('receipt.html')\n"
    ),
    "src/shop/templates/receipt.html": "{% include 'footer.html' %}\n",
    "src/shop/templates/footer.html": "<p>one</p>\n",
    "src/shop/views.py": "def refund_view(request):\n    return 'No refunds'\n",
    "tests/conftest.py": "@fixture\ndef paid():\n    from shop import Cart\n    Cart().total()\n",
    "tests/test_a.py": "import shop\n\ndef test_it():\n    assert shop.spell(1)\n",
    "tests/test_b.py": "from shop import Cart\n\ndef test_it():\n    cart = Cart()\n    assert cart.total() == 0\n",
    "tests/test_c.py": "from shop import round_cents\n\ndef test_it():\n    assert round_cents(1)\n",
    "tests/test_d.py": "def test_it(paid):\n    pass\n",
    "tests/test_e.py": "def test_it(client):\n    assert 'No refunds' in client.get('/')\n",
    "tests/test_f.py": (
        "from shop import Cart\n\n@patch('shop.cart.round_cents')\ndef test_it(fake):\n    Cart().total()\n"
    ),
    "tests/test_g.py": "from shop import Cart\n\ndef test_it():\n    Cart().show()\n",
}
SCRIPTS = {
    "package.json": "{}",
    "core/package.json": '{"name": "@shop/core", "exports": {".": {"import": "./dist/index.mjs"}}}',
    "core/src/index.ts": "export * from './money.js'\nexport * from './dates.js'\n",
    "core/src/money.ts": "export const CENTS = 100\nexport function round(x: number) {\n  return x * CENTS\n}\n",
    "core/src/dates.ts": "export function today() {\n  return 1\n}\n",
    "web/package.json": "{}",
    "web/tsconfig.json": '\ufeff{"compilerOptions": {"paths": {"lib/*": ["./source/*"],}} // aliases\r\n}',
    "web/vite.config.ts": "export default { resolve: { alias: { kit: resolve(__dirname, 'source') } } }",
    "web/__snapshots__/b.test.ts.snap": "exports[`b`] = `1`\n",
    "core/f.test.ts": "import { round } from './src/money.js'\nit('f', () => round(1))\n",
    "web/source/cart.ts": "import { round } from '@shop/core'\nexport const total = () => round(1)\n",
    "web/source/rates.json": '{"euro": 1}\n',
    "web/source/polyfill.ts": "globalThis.ready = 1\nlisten(() => {\n  wake()\n})\n",
    "web/source/shapes.ts": "export interface Shape {}\nexport const SIDES = 1\n",
    "web/source/Badge.vue": "<template>\n  <b>new</b>\n</template>\n",
    "web/a.test.ts": "import { today } from '@shop/core'\nit('a', () => today())\n",
    "web/b.test.ts": "import { total } from 'lib/cart'\nit('b', () => total())\n",
    "web/c.test.ts": "import { total } from 'lib/cart'\nvi.mock('lib/cart')\nit('c', () => total())\n",
    "web/d.test.ts": "import 'kit/polyfill'\nimport 'kit/Badge.vue'\nimport rates from './source/rates.json'\n",
    "web/e.test.ts": "import { Shape } from 'lib/shapes'\nlet shape: Shape\n",
}
GO = {
    "go.mod": "module example.com/shop\n",
    "shop.go": 'package shop\nimport "example.com/shop/money"\nfunc Total() int {\n\treturn money.Round(1)\n}\n',
    "shop_test.go": "package shop\nfunc TestTotal(t *testing.T) {\n\tTotal()\n}\n",
    "money/money.go": "package money\nfunc Round(x int) int {\n\treturn x * 100\n}\n",
    "money/money_test.go": "package money\nfunc TestRound(t *testing.T) {\n\tRound(1)\n}\n",
    "money/other_test.go": "package money\nfunc TestNothing(t *testing.T) {}\n",
    "till/till.go": 'package till\nimport _ "example.com/shop/money"\n',
    "till/till_test.go": "package till\nfunc TestNothing(t *testing.T) {}\n",
    "dates/dates_test.go": "package dates\nfunc TestNothing(t *testing.T) {}\n",
}


class Choose(Query[dict[str, list[Lead]]]):
    topic = "test.choose"

    since: int
    tests: tuple[str, ...]


class Chooser(Actor):
    async def start(self):
        self.selector = Selector(self)

    @answers(Choose)
    async def choose(self, query: Choose):
        revision = await self.ask(MarkTree())
        changes = await self.ask(ListChanges(since=query.since, detail=True))
        return await self.selector.leads(changes.changes, query.tests, revision)


class Shop:
    def __init__(self, kernel, root, since):
        self.kernel, self.root, self.since = kernel, root, since

    async def leads(self):
        paths = [path.relative_to(self.root).as_posix() for path in self.root.rglob("*test*.*")]
        tests = [path for path in paths if re.search(r"/test_|\.test\.|_test\.go", path)]
        return await self.kernel.ask(Choose(self.since, tuple(tests)))

    def replace(self, path, old, new):
        text = (self.root / path).read_text()
        assert old in text
        write_files(self.root, {path: text.replace(old, new)})

    async def edit(self, path, old, new):
        """For each test in order, by its letter or path: the lines that it reaches."""
        self.replace(path, old, new)
        return await self.of(path)

    async def of(self, path):
        leads = (await self.leads())[path]
        return {re.sub(r".*/(?:test_)?(\w)\..*", r"\1", lead.test): lead.reached for lead in leads}


@pytest.fixture
def open_shop(tmp_path):
    @contextlib.asynccontextmanager
    async def opened(files, plugins=("code_index",)):
        commit(tmp_path, files)
        async with open_test_kernel("change_tracker", plugins, Chooser, root=tmp_path) as kernel:
            yield Shop(kernel, tmp_path, await kernel.ask(MarkTree()))
            assert not kernel.dead_letters

    return opened


def reaching(leads):
    return {test for test, reached in leads.items() if reached}


async def test_callers_come_before_tests_that_only_load_the_file_through_a_package(mock_clock, open_shop):
    async with open_shop(PYTHON) as shop:
        order = list(await shop.edit("src/shop/money.py", "round(amount", "int(amount"))
        assert order[0] == "c" and order.index("b") < order.index("g") < order.index("e")


async def test_a_function_is_reached_by_calls_and_fixtures_but_not_past_a_mock(mock_clock, open_shop):
    async with open_shop(PYTHON) as shop:
        leads = await shop.edit("src/shop/money.py", "round(amount", "int(amount")
        assert reaching(leads) == {"b", "c", "d"} and leads["b"] == ((3, 4),)


async def test_nothing_is_reached_by_the_calls_of_a_file_that_skips_a_test(mock_clock, open_shop):
    skipped = PYTHON["tests/test_c.py"].replace("def ", "@pytest.mark.skip\ndef ")
    async with open_shop(PYTHON | {"tests/test_c.py": skipped}) as shop:
        assert reaching(await shop.edit("src/shop/money.py", "round(amount", "int(amount")) == {"b", "d"}


async def test_a_constructor_and_top_level_lines_are_reached(mock_clock, open_shop):
    async with open_shop(PYTHON) as shop:
        assert (await shop.edit("src/shop/cart.py", "= []", "= list()"))["g"] == ((4, 5),)
        leads = await shop.edit("src/shop/money.py", "100", "1000")
        assert leads["a"] == ((1, 1),) and reaching(leads) == {"a", "b", "c", "f", "g"}


async def test_words_lead_where_no_import_does_and_claim_nothing(mock_clock, open_shop):
    async with open_shop(PYTHON) as shop:
        leads = await shop.edit("src/shop/views.py", "No refunds", "Sorry")
        assert next(iter(leads)) == "e" and len(leads) == 7 and not reaching(leads)


async def test_a_template_leads_to_the_tests_of_the_code_that_shows_it(mock_clock, open_shop):
    async with open_shop(PYTHON) as shop:
        leads = await shop.edit("src/shop/templates/footer.html", "one", "two")
        assert next(iter(leads)) == "g" and not reaching(leads)


async def test_a_renamed_function_leads_to_those_who_still_call_it(mock_clock, open_shop):
    async with open_shop(PYTHON) as shop:
        assert next(iter(await shop.edit("src/shop/money.py", "def spell", "def write"))) == "a"


async def test_a_document_leads_nowhere_a_test_to_itself_and_conftest_to_all(mock_clock, open_shop):
    async with open_shop(PYTHON) as shop:
        assert not await shop.edit("README.md", "shop", "store")
        assert len(await shop.edit("tests/conftest.py", "total()", "total() + 1")) == 7
        shop.replace("tests/test_a.py", "(1)", "(2)")
        assert (await shop.leads())["tests/test_a.py"] == [Lead("tests/test_a.py", 0, ((4, 4),))]


async def test_an_earlier_change_is_ranked_anew_only_when_a_later_edit_bears_on_it(mock_clock, open_shop):
    async with open_shop(PYTHON) as shop:
        shop.replace("src/shop/money.py", "round(amount", "int(amount")
        first = (await shop.leads())["src/shop/money.py"]
        shop.replace("src/shop/views.py", "No refunds", "Sorry")
        assert (await shop.leads())["src/shop/money.py"] is first
        shop.replace("src/shop/cart.py", "round_cents(sum", "abs(sum")
        assert reaching(await shop.of("src/shop/money.py")) == {"c"}
        shop.replace("src/shop/cart.py", "render(", "round_cents(")
        assert reaching(await shop.of("src/shop/money.py")) == {"c", "g"}
        (shop.root / "tests/test_c.py").unlink()
        assert reaching(await shop.of("src/shop/money.py")) == {"g"}


async def test_without_the_index_names_and_words_decide(mock_clock, open_shop):
    async with open_shop(PYTHON, plugins=()) as shop:
        leads = await shop.edit("src/shop/money.py", "round_cents(amount)", "round_cents(amount, unit)")
        assert set(list(leads)[:2]) == {"c", "f"} and len(leads) == 7 and not reaching(leads)


async def test_scripts_are_followed_through_aliases_workspaces_and_barrels(mock_clock, open_shop):
    async with open_shop(SCRIPTS) as shop:
        leads = await shop.edit("core/src/money.ts", "x * CENTS", "x / CENTS")
        assert list(leads) == ["f", "b", "c", "a"]


async def test_a_test_that_loads_a_built_package_or_a_mock_reaches_nothing(mock_clock, open_shop):
    async with open_shop(SCRIPTS) as shop:
        assert reaching(await shop.edit("core/src/money.ts", "x * CENTS", "x / CENTS")) == {"f"}
        assert await shop.edit("web/source/cart.ts", "(1)", "(2)") == {"b": ((2, 2),), "c": ()}


async def test_a_snapshot_leads_to_its_own_test(mock_clock, open_shop):
    async with open_shop(SCRIPTS) as shop:
        assert await shop.edit("web/__snapshots__/b.test.ts.snap", "1", "2") == {"b": ()}


async def test_what_a_setup_file_loads_may_affect_every_test_of_its_package(mock_clock, open_shop):
    async with open_shop(SCRIPTS | {"web/vitest.setup.ts": "import 'kit/polyfill'"}) as shop:
        assert set(await shop.edit("web/source/polyfill.ts", "1", "2")) == set("abcde")


async def test_an_import_with_no_names_or_of_data_leads_to_its_test(mock_clock, open_shop):
    async with open_shop(SCRIPTS) as shop:
        assert await shop.edit("web/source/polyfill.ts", "1", "2") == {"d": ((1, 1),)}
        assert next(iter(await shop.edit("web/source/rates.json", "1", "2"))) == "d"


async def test_loading_a_file_runs_neither_its_callbacks_nor_its_component(mock_clock, open_shop):
    async with open_shop(SCRIPTS) as shop:
        assert await shop.edit("web/source/polyfill.ts", "wake", "sleep") == {"d": ()}
        assert await shop.edit("web/source/Badge.vue", "new", "old") == {"d": ()}


async def test_an_import_of_types_alone_loads_nothing(mock_clock, open_shop):
    async with open_shop(SCRIPTS) as shop:
        assert await shop.edit("web/source/shapes.ts", "1", "2") == {"e": ()}


async def test_a_deleted_file_leads_to_those_who_still_import_it(mock_clock, open_shop):
    async with open_shop(SCRIPTS) as shop:
        (shop.root / "web/source/cart.ts").unlink()
        assert set(await shop.of("web/source/cart.ts")) == {"b", "c"}


async def test_go_leads_to_its_own_package_and_then_to_those_that_import_it(mock_clock, open_shop):
    async with open_shop(GO) as shop:
        leads = await shop.edit("money/money.go", "100", "1000")
        assert next(iter(leads)) == "money/money_test.go"
        reaching, others = ("money/money_test.go", "shop_test.go"), ("money/other_test.go", "till/till_test.go")
        assert leads == dict.fromkeys(reaching, ((2, 4),)) | dict.fromkeys(others, ())
        assert next(iter(await shop.edit("shop_test.go", "\tTotal()", "\t_ = Total()"))) == "shop_test.go"
