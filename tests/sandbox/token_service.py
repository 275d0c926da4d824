"""A loopback proxy that forwards nothing, and itself answers `claude`'s requests for a token."""

import json
import ssl
import threading
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives import serialization as s
from cryptography.hazmat.primitives.asymmetric import ec

HOST = "platform.claude.com"


def _certificate(path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, HOST)])
    day = timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(HOST)]), False)
    private = key.private_bytes(s.Encoding.PEM, s.PrivateFormat.PKCS8, s.NoEncryption())
    path.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(s.Encoding.PEM))
    path.with_suffix(".key").write_bytes(private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path, path.with_suffix(".key"))
    return context


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_CONNECT(self):
        self.send_response(200 if self.path == f"{HOST}:443" else 403)
        self.end_headers()
        with suppress(OSError), self.server.tls.wrap_socket(self.connection, True) as inner:
            _Handler(inner, self.client_address, self.server)

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.server.renewals += 1
        time.sleep(3)  # A command that did not wait for the answer would lose the login.
        token = {"access_token": f"renewed-{self.server.renewals}", "refresh_token": "made-up"}
        body = json.dumps(token | {"expires_in": 3600, "scope": "user:inference"}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def token_service(box):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.tls, server.renewals = _certificate(box.root / "mock.pem"), 0
        box.env |= {
            "HTTPS_PROXY": f"http://127.0.0.1:{server.server_port}",
            "NO_PROXY": "127.0.0.1",
            "NODE_EXTRA_CA_CERTS": str(box.root / "mock.pem"),
        }
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()
