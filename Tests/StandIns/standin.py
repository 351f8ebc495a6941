"""What every stand-in for a push service shares: a throwaway TLS identity, and the files that a test talks through.

A stand-in is run as `python NAME.py FOLDER [ARGUMENT...]`, and these files are in the folder:

    ca.pem          written by the stand-in: the root certificate to give to --ca-file
    ready.json      written by the stand-in once it listens: an object of strings, such as its URL
    received.jsonl  appended to by the stand-in: one object for each request
    script.jsonl    appended to by the test: {"key": ..., "answers": [...]}, the next answers for a key
"""

import datetime
import ipaddress
import json
import ssl
import sys
import threading
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

HOST = "127.0.0.1"


def private_pem(key):
    """The key as unencrypted PKCS#8."""
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def _certificate(subject, key, issuer, issuer_key, extensions):
    def name(text):
        return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])

    now = datetime.datetime.now(datetime.UTC)
    day = datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(
        name(issuer), name(subject), key.public_key(), x509.random_serial_number(), now - day, now + day
    )
    for extension in extensions:
        builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
    return builder.sign(issuer_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


class StandIn:
    """One run of a stand-in. Any thread may use it."""

    def __init__(self):
        self.folder = Path(sys.argv[1])
        self.arguments = sys.argv[2:]
        self._lock = threading.Lock()
        self._received = (self.folder / "received.jsonl").open("ab", buffering=0)
        self._script = (self.folder / "script.jsonl").open("a+b", buffering=0)
        self._script.seek(0)
        self._partial_line = b""
        self._answers = {}

    def tls_context(self, protocols=("http/1.1",), names=None):
        """Makes a new root, and a server context whose certificate is for `names`, or else for loopback."""
        if names is None:
            names = [x509.DNSName("localhost"), x509.IPAddress(ipaddress.ip_address(HOST))]
        root_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
        root = "Throwaway root"
        (self.folder / "ca.pem").write_bytes(
            _certificate(root, root_key, root, root_key, [x509.BasicConstraints(ca=True, path_length=0)])
        )
        extensions = [x509.SubjectAlternativeName(names), x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])]
        identity = self.folder / "server.pem"
        identity.write_bytes(private_pem(key) + _certificate("Stand-in", key, root, root_key, extensions))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.minimum_version = ssl.TLSVersion.TLSv1_2
        context.load_cert_chain(identity)
        context.set_alpn_protocols(list(protocols))
        return context

    def ready(self, **facts):
        """Tells the test that the stand-in listens."""
        draft = self.folder / "ready.draft"
        draft.write_text(json.dumps({name: str(value) for name, value in facts.items()}))
        draft.rename(self.folder / "ready.json")

    def record(self, **request):
        with self._lock:
            self._received.write(json.dumps(request).encode() + b"\n")

    def next_answer(self, key):
        """Takes the next answer that the test has scripted for `key`, or returns None."""
        with self._lock:
            *lines, self._partial_line = (self._partial_line + self._script.read()).split(b"\n")
            for entry in map(json.loads, lines):
                self._answers[entry["key"]] = entry["answers"]
            answers = self._answers.get(key)
            return answers.pop(0) if answers else None
