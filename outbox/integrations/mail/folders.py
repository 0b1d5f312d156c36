"""An account's folders, and what each is for."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from outbox.integrations.mail.imap_client import Client, Listing
from outbox.integrations.mail.models import MailAccount

# In order of preference. Each role is also a special-use flag (RFC 6154).
KNOWN_NAMES = {
    "sent": "Sent; Sent Items; Sent Messages; Sent Mail; Gesendet; Gesendete Elemente; Gesendete Objekte; "
    "Gesendete Nachrichten; Envoyés; Éléments envoyés; Messages envoyés; Enviados; Elementos enviados; Itens enviados; "
    "Posta inviata; Inviati; Verzonden; Verzonden items; Skickat; Sendt; Sendte elementer; Lähetetyt; Wysłane; "
    "Elementy wysłane; Odeslané; Gönderilmiş Öğeler; Отправленные; "
    "已发送; 已发送邮件; 寄件備份; 送信済み; 送信済みアイテム; 보낸 편지함",
    "drafts": "Drafts; Draft; Entwürfe; Entwurf; Brouillons; Borradores; Rascunhos; Bozze; Concepten; Utkast; Kladder; "
    "Luonnokset; Robocze; Wersje robocze; Koncepty; Taslaklar; Черновики; 草稿箱; 草稿; 下書き; 임시 보관함",
    "trash": "Trash; Deleted Items; Deleted Messages; Deleted; Bin; Papierkorb; Gelöschte Elemente; Gelöschte Objekte; "
    "Gelöscht; Corbeille; Éléments supprimés; Papelera; Elementos eliminados; Lixeira; Itens excluídos; Cestino; "
    "Posta eliminata; Prullenbak; Verwijderde items; Papperskorg; Papirkurv; Roskakori; Kosz; Elementy usunięte; Koš; "
    "Silinmiş Öğeler; Корзина; Удаленные; 已删除; 已删除邮件; 垃圾桶; ゴミ箱; 削除済みアイテム; 휴지통",
    "junk": "Junk; Spam; Junk Email; Junk E-Mail; Junk Mail; Bulk Mail; Bulk; Junk-E-Mail; Spamverdacht; "
    "Courrier indésirable; Indésirables; Correo no deseado; Lixo eletrônico; Posta indesiderata; Ongewenste e-mail; "
    "Skräppost; Roskaposti; Спам; 垃圾邮件; 迷惑メール",
    "archive": "Archive; Archives; Archiv; Archivo; Arquivo; Archivio; Archief; Arkiv; Arkisto; Archiwum; Arşiv; "
    "Архив; 归档; アーカイブ",
    "all": "",
}
UNSELECTABLE = {r"\noselect", r"\nonexistent"}


@dataclass(frozen=True)
class Folder:
    name: str
    separator: str  # empty on a server without hierarchy
    flags: frozenset[str]  # in lower case
    role: str | None = None
    hidden: bool = False

    @property
    def selectable(self) -> bool:
        return not self.flags & UNSELECTABLE

    @property
    def path(self) -> list[str]:
        return self.name.split(self.separator) if self.separator else [self.name]


def list_folders(client: Client, account: MailAccount, max_age: float = 0) -> list[Folder]:
    """Every folder, hidden ones included. A LIST of this connection that is under `max_age` seconds old will do."""
    return folders_in(client.listed(max_age), account)


def folders_in(listing: Listing, account: MailAccount) -> list[Folder]:
    plain = [
        Folder("INBOX" if name.upper() == "INBOX" else name, separator, flags)
        for flags, separator, name in listing.entries
    ]
    roles = _roles([folder for folder in plain if folder.selectable], account.folder_roles)
    return [
        Folder(each.name, each.separator, each.flags, roles.get(each.name), account.hides(each.name, each.separator))
        for each in plain
    ]


def with_role(folders: Iterable[Folder], role: str) -> Folder | None:
    return next((folder for folder in folders if folder.role == role), None)


def role_of(folders: list[Folder], name: str) -> str:
    """Also the role that a folder of this name could come to have, once it exists or another one is gone."""
    known = next((folder.role for folder in folders if folder.name == name), None)
    path = Folder(name, next((folder.separator for folder in folders if folder.separator), ""), frozenset()).path
    return known or (_ROLE_BY_NAME.get(_fold(path[-1]), "") if path[:-1] in ([], ["INBOX"]) else "")


def find_folder(folders: list[Folder], wanted: str) -> Folder | None:
    """The folder of that exact name, else of that role, else the only one that a person could mean by it."""
    selectable = [folder for folder in folders if folder.selectable]
    exact = next((folder for folder in selectable if folder.name == wanted), None)
    if found := exact or with_role(selectable, _fold(wanted)):
        return found
    spellings = {_fold(wanted), _fold(server_name(folders, wanted))}
    alike = [folder for folder in selectable if _fold(folder.name) in spellings]
    return alike[0] if len(alike) == 1 else None


def server_name(folders: list[Folder], path: str) -> str:
    """How this server would name a folder that a person writes as `Archive/2026`."""
    separator = next((folder.separator for folder in folders if folder.separator), "/")
    name = separator.join(part.strip() for part in unicodedata.normalize("NFC", path).split("/") if part.strip())
    prefix = f"INBOX{separator}"
    others = [folder.name for folder in folders if folder.name != "INBOX"]
    # Courier, Cyrus and many Dovecots keep every folder below INBOX, and refuse to create one beside it.
    if others and all(other.startswith(prefix) for other in others) and not name.upper().startswith(prefix):
        return prefix + name
    return name


def archive_name(account: MailAccount, folders: list[Folder], received: date) -> str | None:
    """Where mail of that day is archived. The folder of a pattern may not exist yet."""
    if account.archive_pattern:
        path = account.archive_pattern.replace("{YYYY}", f"{received:%Y}").replace("{MM}", f"{received:%m}")
        existing = find_folder(folders, path)
        return existing.name if existing else server_name(folders, path)
    is_gmail = any(folder.path[0] in ("[Gmail]", "[Google Mail]") for folder in folders)
    folder = with_role(folders, "archive") or (with_role(folders, "all") if is_gmail else None)
    return folder.name if folder else None


def _roles(folders: list[Folder], overrides: dict[str, str]) -> dict[str, str]:
    """Folder name to role: a person's choice first, then the server's flags, then names. One folder per role."""
    names = {folder.name for folder in folders}
    # Someone else's "Sent", or "Projects/Archive", is not ours.
    near_top = {_fold(each.path[-1]): each.name for each in reversed(folders) if each.path[:-1] in ([], ["INBOX"])}
    claims = [("INBOX", "inbox")]
    claims += [(name, role) for role, name in overrides.items() if name in names]
    claims += [(each.name, role) for role in KNOWN_NAMES for each in folders if f"\\{role}" in each.flags]
    claims += [(near_top[known], role) for known, role in _ROLE_BY_NAME.items() if known in near_top]
    roles: dict[str, str] = {}
    for name, role in claims:
        if role not in roles.values():
            roles.setdefault(name, role)
    return roles


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip().casefold())


_ROLE_BY_NAME = {_fold(name): role for role, names in KNOWN_NAMES.items() for name in names.split(";") if name}
