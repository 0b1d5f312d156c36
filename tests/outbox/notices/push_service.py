"""A push service and the browser behind it. It follows the RFCs, and does not use the sender's Web Push libraries."""

import json
import os
import threading
import time
from base64 import urlsafe_b64decode, urlsafe_b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tests.lab.environment import AUTHORITY


def encoded(data):
    return urlsafe_b64encode(data).decode().rstrip("=")


def decoded(text):
    return urlsafe_b64decode(text + "==")


def point(data):
    return ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), data)


class Phone:
    def __init__(self, origin, server_key):
        self.origin, self.server_key = origin, server_key
        self.path = f"/push/{encoded(os.urandom(16))}"
        self.key, self.secret = ec.generate_private_key(ec.SECP256R1()), os.urandom(16)
        self.public = self.key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        self.status, self.shown = 201, []

    @property
    def subscription(self):
        keys = {"p256dh": encoded(self.public), "auth": encoded(self.secret)}
        return {"endpoint": self.origin + self.path, "expirationTime": None, "keys": keys}

    def check_sender(self, authorization):
        """RFC 8292"""
        fields = dict(field.strip().split("=") for field in authorization.removeprefix("vapid ").split(","))
        signed, _, signature = fields["t"].rpartition(".")
        r, s = (int.from_bytes(decoded(signature)[start : start + 32]) for start in (0, 32))
        assert fields["k"] == self.server_key
        point(decoded(self.server_key)).verify(encode_dss_signature(r, s), signed.encode(), ec.ECDSA(SHA256()))
        claims = json.loads(decoded(signed.split(".")[1]))
        assert claims["aud"] == self.origin and 0 < claims["exp"] - time.time() <= 24 * 3600
        assert claims["sub"].startswith(("mailto:", "https:"))

    def decrypt(self, body):
        """RFC 8291"""
        salt, sender, record = body[:16], body[21:86], body[86:]
        shared = self.key.exchange(ec.ECDH(), point(sender))
        material = HKDF(SHA256(), 32, self.secret, b"WebPush: info\0" + self.public + sender).derive(shared)
        key = HKDF(SHA256(), 16, salt, b"Content-Encoding: aes128gcm\0").derive(material)
        nonce = HKDF(SHA256(), 12, salt, b"Content-Encoding: nonce\0").derive(material)
        return json.loads(AESGCM(key).decrypt(nonce, record, None).rstrip(b"\0").removesuffix(b"\2"))


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        phone, body = self.server.phones[self.path], self.rfile.read(int(self.headers["Content-Length"]))
        phone.check_sender(self.headers["Authorization"])
        assert self.headers["Content-Encoding"] == "aes128gcm" and self.headers["TTL"] and len(body) <= 4096
        if phone.status == 201:
            phone.shown.append(phone.decrypt(body))
        self.send_response(phone.status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


class PushService(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.socket = AUTHORITY.server_context().wrap_socket(self.socket, server_side=True)
        self.phones = {}
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def new_phone(self, server_key):
        phone = Phone(f"https://127.0.0.1:{self.server_port}", server_key)
        self.phones[phone.path] = phone
        return phone
