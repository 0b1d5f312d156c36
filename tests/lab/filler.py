"""A large generated mailbox."""

import os
import random
import time
from base64 import encodebytes
from email.utils import formatdate


def fill_maildir(maildir, address, count, seed):
    """Threads of mostly short mail; every tenth is an HTML newsletter, every 50th has a file.

    Message n has the subject word "ref<n>"; every 1000th has "zeppelin" in its body.
    """
    rng = random.Random(seed)
    words = ["".join(rng.choices("aeioubcdfghklmnprstw", k=rng.randint(3, 9))) for _ in range(8000)]
    for part in ("cur", "new", "tmp"):
        (maildir / part).mkdir(parents=True, exist_ok=True)
    for n in range(count):
        sent = int(time.time()) - (count - n) * 600
        text = "\r\n".join(" ".join(rng.choices(words, k=11)) for _ in range(rng.randint(3, 40)))
        if n % 1000 == 500:
            text += "\r\nzeppelin"
        sender = rng.randrange(300)
        head = (
            f"From: Sender {sender} <sender{sender}@example.org>\r\nTo: {address}\r\n"
            f"Subject: {' '.join(rng.choices(words, k=4))} ref{n}\r\nDate: {formatdate(sent)}\r\n"
            f"Message-ID: <m{n}@example.org>\r\nMIME-Version: 1.0\r\n"
        )
        if n % 4:
            head += f"In-Reply-To: <m{n - 1}@example.org>\r\nReferences: <m{n - n % 4}@example.org>\r\n"
        if n % 50 == 7:
            blob = encodebytes(rng.randbytes(60_000)).decode().replace("\n", "\r\n")
            body = (
                'Content-Type: multipart/mixed; boundary="b"\r\n\r\n'
                f"--b\r\nContent-Type: text/plain; charset=utf-8\r\n\r\n{text}\r\n"
                "--b\r\nContent-Type: application/octet-stream\r\nContent-Transfer-Encoding: base64\r\n"
                f'Content-Disposition: attachment; filename="file{n}.bin"\r\n\r\n{blob}--b--\r\n'
            )
        elif n % 10 == 3:
            rows = "".join(f'<tr><td style="padding:8px">{line}</td></tr>\r\n' for line in text.split("\r\n"))
            body = f"Content-Type: text/html; charset=utf-8\r\n\r\n<html><body><table>{rows}</table></body></html>\r\n"
        else:
            body = f"Content-Type: text/plain; charset=utf-8\r\n\r\n{text}\r\n"
        path = maildir / "cur" / f"{sent}.M{n}.lab:2,{'' if n % 7 == 0 else 'S'}"
        path.write_bytes((head + body).encode())
        os.utime(path, (sent, sent))
