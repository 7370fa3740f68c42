"""Small programs that listen on a port, as text. Each takes the port as its first argument."""

#: As `ssh -L` does, it joins each connection to another port: the second argument.
FORWARDER = """
import socket, sys, threading
def copy(source, sink):
    while data := source.recv(65536):
        sink.sendall(data)
    sink.close()
server = socket.create_server(("127.0.0.1", int(sys.argv[1])))
while True:
    near = server.accept()[0]
    far = socket.create_connection(("127.0.0.1", int(sys.argv[2])))
    for ends in ((near, far), (far, near)):
        threading.Thread(target=copy, args=ends, daemon=True).start()
"""

#: It passes each GET on to the URL in the second argument.
GATEWAY = """
import http.server, sys, urllib.request
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        body = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(sys.argv[2] + self.path).read()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)
http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""

_ON_IPV6 = """
import http.server, socket, sys
class Server(http.server.ThreadingHTTPServer):
    address_family = socket.AF_INET6
class Handler(http.server.SimpleHTTPRequestHandler):
    def end_headers(self):
        self.send_header("Cache-Control", "no-store")
        super().end_headers()
server = Server(("ADDRESS", int(sys.argv[1])), Handler)
print(f"Serving on http://localhost:{sys.argv[1]}/", flush=True)
server.serve_forever()
"""
ON_IPV6_ALONE = _ON_IPV6.replace("ADDRESS", "::1")
#: It binds 127.0.0.1 through an IPv6 socket.
AS_A_JVM = _ON_IPV6.replace("ADDRESS", "::ffff:127.0.0.1")

_BUSY_CHILD = """
import subprocess, sys
child = subprocess.Popen([sys.executable, "-c", '''
import os, socket, sys, time
parent, open_ones = os.getppid(), []
while os.getppid() == parent:
    open_ones = [*open_ones[-20:], socket.create_connection(("127.0.0.1", int(sys.argv[1])))]
    time.sleep(0.02)
''', sys.argv[2]])
"""
#: Its child, another program, keeps connecting to the port in the second argument.
WITH_A_BUSY_CHILD = _BUSY_CHILD + ON_IPV6_ALONE
