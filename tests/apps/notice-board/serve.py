"""Serves this folder, with a page for members. Each request and message is a line of LOG.

Usage: serve.py PORT LOG [CERTIFICATE]
"""

import base64
import hashlib
import http.server
import ssl
import sys

PORT, LOG = int(sys.argv[1]), sys.argv[2]
WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
TEXT_FRAME = b"\x81"


def note(line):
    with open(LOG, "a") as log:
        print(line, file=log)


class Board(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        note(f"GET {self.path}")
        if self.path.startswith("/socket"):
            self.talk()
        elif self.path.startswith("/away?"):
            self.redirect(self.path.partition("?")[2])
        elif self.path == "/members.html" and "member=yes" not in self.headers.get("Cookie", ""):
            self.redirect("/login.html")
        else:
            del self.headers["If-Modified-Since"]
            super().do_GET()

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        note(f"{self.command} {self.path} {body}".strip())
        if body == "password=sesame":
            self.redirect("/members.html", "member=yes")
        else:
            self.send_response(204)
            self.end_headers()

    do_PUT = do_POST

    def redirect(self, target, cookie=None):
        self.send_response(303)
        self.send_header("Location", target)
        if cookie:
            self.send_header("Set-Cookie", cookie)
        self.end_headers()

    def talk(self):
        key = hashlib.sha1((self.headers["Sec-WebSocket-Key"] + WEBSOCKET_GUID).encode()).digest()
        self.wfile.write(b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n")
        self.wfile.write(b"Sec-WebSocket-Accept: %s\r\n\r\n" % base64.b64encode(key))
        if self.rfile.read(1) == TEXT_FRAME:
            note(f"SEND {self.path}")

    def end_headers(self):
        self.send_header("Cache-Control", "no-store")
        super().end_headers()


server = http.server.ThreadingHTTPServer(("127.0.0.1", PORT), Board)
if certificate := sys.argv[3:]:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*certificate)
    server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
server.serve_forever()
