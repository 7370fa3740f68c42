"""Whether a change to src/cart.js, made while a command ran, is taken to be that command's work."""

import json

import pytest

from tests.support.project import write_files
from vagus.plugins.agent.agent_hooks.tool_names import only_reads
from vagus.plugins.tree.change_tracker.authors import Call, author_of
from vagus.plugins.tree.change_tracker.history import Claim, Version
from vagus.plugins.tree.change_tracker.writes.command import reach_of

SCRIPTS = {
    "test": "cross-env NODE_ENV=test node scripts/harness.js",
    "lint": "eslint src",
    "build": "rm -rf dist && tsc -b && vite build && cp -r public dist",
    "dev": "vite",
    "format": "prettier --write .",
    "style": "prettier --check .",
    "verify": "npm run lint && npm test",
    "types": "graphql-codegen",
    "loop": "npm run loop",
    "seed": "node scripts/harness.js",
}
MAKEFILE = """\
BIN := .venv/bin
.PHONY: all
all: app
app: main.o
\t$(CC) -o $@ main.o
test: app
\t@$(BIN)/pytest -q

\t-rm -f $(LOGS)
lint:
\t$(BIN)/ruff check --fix .
check: lint test
"""
FILES = {
    "package.json": json.dumps({"scripts": SCRIPTS}),
    "web/package.json": json.dumps({"scripts": {"lint": "run-s lint:*", "lint:js": "eslint .. --fix"}}),
    "py/ruff.toml": "fix = true\n",
    "Makefile": MAKEFILE,
    "src/cart.js": "",
    "src/tax.js": "",
    "scripts/harness.js": "import '../src/cart.js';\nfs.writeFileSync('out.json', read('src/cart.js'));\n",
    "scripts/test.sh": '#!/bin/sh\nset -e\ntmp=$(mktemp -d)\n./harness src/cart.js\nrm -rf "$tmp"\n',
    "check.sh": "sed -i s/a/b/ src/cart.js\n",
    "test.js": "fs.writeFileSync('src/cart.js', '');\n",
}

NOT_ITS_WORK = r"""
npm test
npm t
npm run test -- src/cart.js
npm run -s lint 2>&1 | tail -20
npm run build > build.log 2>&1
npm run test:unit --workspace api
npm run style
npm run verify
npm run format:check
npm --prefix src test
npm ci && npm test
npm install left-pad
timeout 20 npm run dev &
yarn
yarn lint
yarn workspace api test
yarn tsc --noEmit
pnpm -r --filter api typecheck
pnpm --filter api exec vitest run
pnpm exec eslint src/cart.js
bun test
bun run build
npx --yes eslint@9 --fix-dry-run src/cart.js
npx prettier --check .
npx playwright test
npx tsc -w
npx turbo run build lint
./node_modules/.bin/jest --ci
node --test
node --check src/cart.js
node src/cart.test.js
deno test -A
node test/run.js
node --import tsx --test
node --experimental-vm-modules node_modules/jest/bin/jest.js
yarn run jest
npx concurrently npm:lint npm:test
eval "$(fnm env)" && npm test
python -mpytest
python setup.py build
uv tool run isort -c .
cargo nextest run
CI=1 FORCE_COLOR=0 npm test | tee /tmp/test.log
env -u DEBUG CI=1 nice -n 5 npm test
cd "$(git rev-parse --show-toplevel)" && npm test; echo "exit $?"
(cd src && npm test) || true
time npm test > "$LOG"
bash -lc 'cd src && npm test'
sh scripts/test.sh
./scripts/test.sh
source .venv/bin/activate && pytest -x -k 'fix and format'
uv run --with pytest-cov --frozen pytest -u
uv sync && uv run python -m mypy .
poetry run black --check .
python3 -W error -m unittest discover
python -m pip install -e .
python manage.py test
python tests/test_cart.py
coverage run -m pytest && coverage report
ruff check . && ruff format --diff
tox -e py312
make
make -j 4 test
make -C src build
cargo +nightly test fix_rounding
cargo clippy -- -D warnings
cargo fmt --all -- --check
go test ./gen/... && go vet ./... && gofmt -l .
golangci-lint run
mvn -q -pl core clean install -DskipTests
./gradlew :app:assembleDebug spotlessCheck test --tests FormatTest
dotnet test
mix test
bundle exec rspec
docker compose exec -T web pytest
.\gradlew.bat test
$env:CI=1; .venv\Scripts\python.exe -m pytest | Select-Object -Last 5
git status && grep -rn 'a > b' src 2>/dev/null | head -3
git -C src --no-pager diff
git add -A && git commit -m "Rewrite src/cart.js"
git checkout -b topic
git checkout -b topic origin/main
git switch other && npm test
git stash && git pull --rebase && git stash pop
git reset --hard origin/main
gh pr checkout 12
sed -n 1,5p src/cart.js; ls -la 2>&1
find src -name '*.js' | xargs wc -l
find src -name '*.js' -exec grep -l total {} \;
for i in $(seq 30); do curl -s -o /dev/null localhost:1 && break; sleep 1; done
until [ -f done ]; do sleep 1; done
gh run watch
python3 -c "import json, time; time.sleep(5); print(open('src/cart.js').read())"
node -e "setTimeout(() => {}, 5000)"
sed -i 's/a$/b/' src/tax.js && npm test
cp src/cart.js /tmp/cart.js && npm test
npx prettier --write src/tax.js && npm test
mkdir -p out && echo 1 > out/a && npm test
"""
BY_TIMING = r"""
npm run format
npm run lint -- --fix
npm run lint:fix
npm run types
npm run seed
npm run loop
npm test -- -u
cd web && npm run lint
pnpm -C web lint
npx eslint --fix src
npx prettier -w .
npx biome check --write
npx vitest run --update
npx prisma generate
npx jscodeshift -t rename.js src
UPDATE_SNAPSHOTS=1 cargo test
pytest --snapshot-update
ruff format
cd py && ruff check ..
uv run black .
pre-commit run --all-files
python manage.py makemigrations
make lint
make check
make rename
cargo fmt
cargo clippy --fix
go generate ./...
go test ./... -update
mvn spotless:apply
./gradlew spotlessApply
python job.py src/cart.js
python move_tests.py
./job
python -m tools.move_tests
npx astro add react
yarn run rename
(cd py; true); echo x > src/cart.js
sh check.sh
node test.js
python -c "import job; job.main()"
python -c "p = 'src/cart.js'; open(p, 'w')"
npm test && node job.js
echo "$(prettier -w .)"
git checkout other -- src
git cherry-pick other
git pull && python job.py
sed -i s/a/b/ src/*.js
sed -i s/a/b/ src/{cart,tax}.js
for f in src/*.js; do sed -i s/a/b/ "$f"; done
grep -rl total src | xargs sed -i s/a/b/
find . -name '*.js' -exec perl -pi -e s/a/b/ {} +
find . -name '*.js' -delete
rm -r src
cp /tmp/cart.js src/
cd "$SOURCES" && sed -i s/a/b/ cart.js
Set-Content src\cart.js x
"""
NAMED = [
    "sed -i s/a/b/ src/cart.js && npm test",
    "sed -i '' -e s/a/b/ src/cart.js",
    "sed -i 2d src/cart.js",
    "sed -i -e's/a/b/' src/cart.js",
    "sed -ie s/a/b/ src/cart.js",
    "cd src && sed -Ei.bak s/a/b/ ./cart.js",
    "perl -0pi -e 's/a/b/' src/cart.js",
    "cat > src/cart.js <<'EOF'\nnpm test `x`\nEOF",
    "cat <<EOF >> src/cart.js\n" + "x\n" * 50_000 + "EOF",
    "echo x | tee src/cart.js",
    r"echo x > src\cart.js",
    "awk 1 src/cart.js > /tmp/x && mv /tmp/x src/cart.js",
    "bash -c 'rm src/cart.js'",
    "npx eslint --fix src/cart.js",
    "git checkout HEAD~1 -- src/cart.js",
    "git checkout src/cart.js",
    "git apply <<EOF\n--- a/src/cart.js\n+++ b/src/cart.js\nEOF",
    "python3 - <<EOF\nopen('src/cart.js', 'w').write('')\nEOF",
    """node -e "require('fs').writeFileSync('src/cart.js', '')" """,
]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("writes")
    write_files(root, FILES)
    return root


def claim(root, command, path="src/cart.js"):
    call = Call("claude", "a", reach_of(command, root, root), started=0, ended=2)
    return author_of(Version(1, path, 1, "old", "new"), [call]).claim


@pytest.mark.parametrize("command", NOT_ITS_WORK.strip().split("\n"))
def test_what_reads_waits_checks_or_writes_elsewhere_did_not_write_it(root, command):
    assert claim(root, command) == Claim.NONE


@pytest.mark.parametrize("command", [*BY_TIMING.strip().split("\n"), ""])
def test_fixers_generators_and_scripts_may_have_written_it(root, command):
    assert claim(root, command) == Claim.MEANWHILE


@pytest.mark.parametrize("command", NAMED, ids=lambda command: command[:40])
def test_a_command_that_says_it_writes_the_file_is_more_than_timing(root, command):
    assert claim(root, command) == Claim.NAMED


def test_programs_that_start_each_other_without_end_are_taken_for_an_unknown_one(root):
    assert claim(root, "yarn " * 700) == Claim.MEANWHILE


def test_installing_a_package_may_write_its_list_and_its_lock(root):
    assert {claim(root, "npm install x", path) for path in ("package.json", "web/yarn.lock")} == {Claim.MEANWHILE}


def test_a_file_is_named_by_its_absolute_path_and_with_brackets_in_it(root):
    assert claim(root, f"touch '{root}/app/[id]/page.tsx'", "app/[id]/page.tsx") == Claim.NAMED


def test_an_mcp_tool_is_taken_to_write_unless_its_name_says_that_it_reads():
    reading = ["mcp__playwright__browser_wait_for", "MCP:getDiagnostics", "github-list_issues"]
    writing = ["mcp__files__write_file", "mcp__ide__search_and_replace", "mcp__search__go"]
    assert [name for name in (*reading, *writing) if only_reads(name)] == reading
