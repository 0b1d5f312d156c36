"""Dovecot, and a view of an IMAP account that does not go through Ironbrain."""

import email
import email.policy
import grp
import os
import pwd
import secrets
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from imapclient import IMAPClient

from outbox.demo.servers import HOST, free_port, running
from tests.lab.environment import AUTHORITY, PASSWORD, new_folder
from tests.lab.filler import fill_maildir

# German names, so that a client has to go by the special-use flag and not by the name.
FOLDERS = {"Gesendet": "Sent", "Entwürfe": "Drafts", "Papierkorb": "Trash", "Archiv": "Archive"}
CAPABILITIES = (
    "IMAP4rev1 SASL-IR ID ENABLE IDLE SORT THREAD=REFERENCES MULTIAPPEND UNSELECT CHILDREN NAMESPACE UIDPLUS "
    "LIST-EXTENDED CONDSTORE QRESYNC ESEARCH LIST-STATUS BINARY MOVE STATUS=SIZE LITERAL+ SPECIAL-USE"
)
CONFIGURATION = """\
base_dir = {root}/run
state_dir = {root}/state
log_path = /dev/stderr
protocols = imap
listen = 127.0.0.1
ssl = required
ssl_cert = <{certificate}
ssl_key = <{certificate}
auth_mechanisms = plain login xoauth2
auth_failure_delay = 0
default_login_user = {owner}
default_internal_user = {owner}
default_internal_group = {group}
first_valid_uid = 1
mail_location = maildir:{root}/mail/%u
mail_fsync = never
mail_max_userip_connections = 15
imap_capability = {capabilities}
passdb {{
  driver = static
  args = password={password} nodelay=y
}}
userdb {{
  driver = static
  args = uid={owner} gid={group} home={root}/home/%u
}}
namespace inbox {{
  inbox = yes
  separator = {separator}
  prefix = {prefix}
{folders}}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {starttls_port}
  }}
  inet_listener imaps {{
    port = {port}
  }}
}}
{extra}
"""
OWNER = pwd.getpwnam("dovecot") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())


def new_address():
    return f"robin.{secrets.token_hex(4)}@example.test"


@dataclass
class ImapAccount:
    address: str  # also the user name
    port: int | None  # TLS from the first byte
    starttls_port: int
    maildir: Path | None = None
    password: str = PASSWORD
    host: str = HOST

    @property
    def url(self):
        return f"imaps://{HOST}:{self.port}" if self.port else self.starttls_url

    @property
    def starttls_url(self):
        return f"imap://{HOST}:{self.starttls_port}"

    @contextmanager
    def client(self, folder=None):
        """A signed-in IMAPClient: the person's other mail program."""
        with IMAPClient(HOST, self.starttls_port, ssl=False, timeout=120) as client:
            client.starttls(AUTHORITY.client_context())
            client.login(self.address, self.password)
            if folder:
                client.select_folder(folder)
            yield client

    def append(self, *messages, folder="INBOX", flags=(), date=None):
        """Takes bytes, text or EmailMessages. Bytes are stored as they are; the others get CRLF."""
        with self.client() as client:
            for message in messages:
                client.append(folder, as_bytes(message), flags, date)

    def fetch(self, folder, item, key):
        with self.client() as client:
            client.select_folder(folder, readonly=True)
            return [data[key] for _, data in sorted(client.fetch(client.search(), [item]).items())]

    def raw(self, folder="INBOX"):
        return self.fetch(folder, "BODY.PEEK[]", b"BODY[]")

    def messages(self, folder="INBOX"):
        return [email.message_from_bytes(raw, policy=email.policy.default) for raw in self.raw(folder)]

    def flags(self, folder="INBOX"):
        return [{flag.decode() for flag in flags} - {"\\Recent"} for flags in self.fetch(folder, "FLAGS", b"FLAGS")]

    def fill(self, count, seed=1):
        """Writes `count` generated messages straight into Dovecot's INBOX; see `fill_maildir`."""
        fill_maildir(self.maildir, self.address, count, seed)
        subprocess.run(["chown", "-R", f"{OWNER.pw_uid}:{OWNER.pw_gid}", self.maildir], check=True)


def as_bytes(message):
    if isinstance(message, str):
        return message.replace("\r\n", "\n").replace("\n", "\r\n").encode()
    return message if isinstance(message, bytes) else message.as_bytes(policy=email.policy.SMTP)


@dataclass
class Dovecot:
    root: Path
    port: int
    starttls_port: int

    def new_account(self, address=None):
        address = address or new_address()
        return ImapAccount(address, self.port, self.starttls_port, self.root / "mail" / address)


@contextmanager
def dovecot(hide=(), add=(), separator="/", prefix="", folders=FOLDERS, certificate=None, extra=""):
    """Any user name signs in with PASSWORD, which is also the XOAUTH2 token.

    `hide` and `add` change the capabilities on offer. `folders` maps names to a special use or to None.
    """
    root = new_folder("dovecot")
    server = Dovecot(root, free_port(), free_port())
    for name in ("mail", "home"):
        (root / name).mkdir()
        os.chown(root / name, OWNER.pw_uid, OWNER.pw_gid)
    offered = [name for name in [*CAPABILITIES.split(), *add] if name not in hide]
    configuration = CONFIGURATION.format(
        **vars(server),
        certificate=certificate or AUTHORITY.server_file,
        owner=OWNER.pw_name,
        group=grp.getgrgid(OWNER.pw_gid).gr_name,
        capabilities=" ".join(offered) if hide or add else "",
        password=PASSWORD,
        separator=separator,
        prefix=prefix,
        folders="".join(folder_block(name, use) for name, use in folders.items()),
        extra=extra,
    )
    (root / "dovecot.conf").write_text(configuration)
    program = shutil.which("dovecot") or "/usr/sbin/dovecot"
    with running([program, "-F", "-c", root / "dovecot.conf"], server.port, root / "dovecot.log"):
        yield server


def folder_block(name, use):
    special_use = f"    special_use = \\{use}\n" if use else ""
    return f'  mailbox "{name}" {{\n    auto = subscribe\n{special_use}  }}\n'
