"""`vagus run` asks again for a page that failed, since some servers print nothing when it succeeds."""

import subprocess
import sys

import httpx

from tests.support.library import free_port, is_listening, library_api
from tests.support.project import PROGRAMS, eventually

#: It prints as SvelteKit does. Each line of its input is an update.
SERVER = """
import http.server, sys, threading
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        print(f"[500] GET {self.path}", flush=True)
        self.send_response(500)
        self.end_headers()
server = http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(f"Local: {sys.argv[2]}/\\nLocal: http://localhost:{sys.argv[1]}/", flush=True)
for line in sys.stdin:
    print("[vite] page reload src/a.js", flush=True)
"""
ROUTES = {
    "src/routes/cart/+page.svelte": "<h1>Cart</h1>\n",
    "src/routes/costly/+page.svelte": "<h1>Report</h1>\n",
    "src/routes/rimborsa/[id]/+server.js": "export async function GET() {\n  await order.save();\n}\n",
}


def test_only_a_page_that_is_shown_to_read_and_is_not_skipped_is_asked_for_again(project, tmp_path):
    project.write({**ROUTES, "server.py": SERVER, "vagus.toml": '[app_check]\nenabled = false\nskip = ["/costly"]\n'})
    port, output = free_port(), tmp_path / "output"
    paths = ["/costly", "/rimborsa/3", "/unknown", "/cart"]
    with library_api() as printed, output.open("w") as file:
        command = [PROGRAMS / "vagus", "run", "--", sys.executable, "server.py", str(port), printed.url]
        with subprocess.Popen(command, cwd=project.root, stdin=subprocess.PIPE, stdout=file) as run:
            eventually(lambda: is_listening(port))
            for path in paths:
                httpx.get(f"http://127.0.0.1:{port}{path}", trust_env=False)
            run.stdin.write(b"\n")
            run.stdin.flush()
            eventually(lambda: output.read_text().count("GET /cart") > 1)
        assert [output.read_text().count(f"GET {path}") for path in paths[:-1]] == [1, 1, 1]
        assert printed.requests == []
