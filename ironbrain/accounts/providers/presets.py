"""The servers and habits of well-known providers. docs/providers.md says which were tried."""

from dataclasses import dataclass
from urllib.parse import quote, urlsplit

from django.utils.functional import Promise
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

APP_PASSWORD = _("This provider needs an app password, made in your account's security settings.")
SWITCH_IMAP_ON = _("Switch IMAP on first, in the web mail's settings under POP3/IMAP.")
GOOGLE_NOTE = _("Google takes only an app password here, which needs 2-Step Verification, never your usual password.")
MICROSOFT_NOTE = _("Microsoft does not accept passwords from mail programs. Use “Sign in with Microsoft”.")
ICLOUD_NOTE = _("iCloud needs an app-specific password. With your own domain, log in with your iCloud address.")
FASTMAIL_NOTE = _("Fastmail needs an app password that covers what you connect: IMAP and SMTP, or CalDAV.")
T_ONLINE_NOTE = _("Use the separate password for mail programs, which you set in the E-Mail Center.")
ZOHO_NOTE = _("Switch IMAP on first; some free plans lack it. With two-factor sign-in, use an app password.")
PROTON_NOTE = _("Proton Bridge has to run on this server. Use the password and the ports that Bridge shows.")
NETEASE_NOTE = _("Switch IMAP on first, and use the authorization code that you get there as the password.")


@dataclass(frozen=True)
class Preset:
    key: str
    name: str | Promise
    imap_url: str
    smtp_url: str
    domains: str = ""
    exchangers: str = ""
    """Domains of its MX hosts, which give it away behind a customer's own domain."""
    caldav: str = ""
    note: str | Promise = ""
    oauth: str = ""
    takes_passwords: bool = True
    files_sent_copy: bool = False
    imap_login: str = "{address}"
    smtp_login: str = "{address}"

    def caldav_url(self, address: str) -> str:
        return self.caldav.format(address=quote(address, safe="@"))


def _zoho(region: str) -> list[Preset]:
    def preset(kind: str, domains: str = "", exchangers: str = "") -> Preset:
        return Preset(
            f"zoho{kind}-{region}",
            format_lazy(_("Zoho (.{}, own domain)"), region) if kind else f"Zoho (.{region})",
            f"imaps://imap{kind}.zoho.{region}:993",
            f"smtps://smtp{kind}.zoho.{region}:465",
            domains,
            exchangers,
            caldav=f"https://calendar.zoho.{region}/caldav",
            note=ZOHO_NOTE,
            files_sent_copy=True,
        )

    return [preset("", domains=f"zoho.{region} zohomail.{region}"), preset("pro", exchangers=f"zoho.{region}")]


_ALL = [
    Preset(
        "gmail",
        "Google",
        "imaps://imap.gmail.com:993",
        "smtps://smtp.gmail.com:465",
        "gmail.com googlemail.com",
        "google.com googlemail.com",
        caldav="https://apidata.googleusercontent.com/caldav/v2/{address}/user",
        note=GOOGLE_NOTE,
        oauth="google",
        files_sent_copy=True,
    ),
    Preset(
        "microsoft365",
        "Microsoft 365",
        "imaps://outlook.office365.com:993",
        "smtp://smtp.office365.com:587",
        exchangers="mail.protection.outlook.com mx.microsoft",
        note=MICROSOFT_NOTE,
        oauth="microsoft",
        takes_passwords=False,
        files_sent_copy=True,
    ),
    Preset(
        "outlook",
        "Outlook.com",
        "imaps://outlook.office365.com:993",
        "smtp://smtp-mail.outlook.com:587",
        "outlook.com outlook.de outlook.fr hotmail.com hotmail.de hotmail.fr hotmail.co.uk live.com live.de msn.com",
        "olc.protection.outlook.com",
        note=MICROSOFT_NOTE,
        oauth="microsoft",
        takes_passwords=False,
        files_sent_copy=True,
    ),
    Preset(
        "icloud",
        "iCloud",
        "imaps://imap.mail.me.com:993",
        "smtp://smtp.mail.me.com:587",
        "icloud.com me.com mac.com",
        "mail.icloud.com",
        caldav="https://caldav.icloud.com/",
        note=ICLOUD_NOTE,
        imap_login="{local}",
    ),
    Preset(
        "yahoo",
        "Yahoo",
        "imaps://imap.mail.yahoo.com:993",
        "smtps://smtp.mail.yahoo.com:465",
        "yahoo.com yahoo.de yahoo.fr yahoo.es yahoo.it yahoo.co.uk yahoo.ca ymail.com rocketmail.com",
        caldav="https://caldav.calendar.yahoo.com/",
        note=APP_PASSWORD,
    ),
    Preset(
        "fastmail",
        "Fastmail",
        "imaps://imap.fastmail.com:993",
        "smtps://smtp.fastmail.com:465",
        "fastmail.com fastmail.fm",
        "messagingengine.com",
        caldav="https://caldav.fastmail.com/dav/",
        note=FASTMAIL_NOTE,
    ),
    Preset(
        "gmx",
        "GMX",
        "imaps://imap.gmx.net:993",
        "smtps://mail.gmx.net:465",
        "gmx.net gmx.de gmx.at gmx.ch",
        caldav="https://caldav.gmx.net/begenda/dav/{address}/",
        note=SWITCH_IMAP_ON,
    ),
    Preset(
        "gmx-com",
        "GMX.com",
        "imaps://imap.gmx.com:993",
        "smtps://mail.gmx.com:465",
        "gmx.com gmx.us gmx.co.uk gmx.fr gmx.es",
        caldav="https://caldav.gmx.com/",
        note=SWITCH_IMAP_ON,
    ),
    Preset(
        "web-de",
        "WEB.DE",
        "imaps://imap.web.de:993",
        "smtps://smtp.web.de:465",
        "web.de",
        caldav="https://caldav.web.de/",
        note=SWITCH_IMAP_ON,
        imap_login="{local}",
        smtp_login="{local}",
    ),
    Preset(
        "t-online",
        "T-Online",
        "imaps://secureimap.t-online.de:993",
        "smtps://securesmtp.t-online.de:465",
        "t-online.de magenta.de",
        note=T_ONLINE_NOTE,
    ),
    Preset(
        "mailbox-org",
        "mailbox.org",
        "imaps://imap.mailbox.org:993",
        "smtps://smtp.mailbox.org:465",
        "mailbox.org",
        "mailbox.org",
        caldav="https://dav.mailbox.org/caldav/",
    ),
    Preset(
        "posteo",
        "Posteo",
        "imaps://posteo.de:993",
        "smtps://posteo.de:465",
        "posteo.de posteo.net posteo.org posteo.eu posteo.at posteo.ch",
        "posteo.de",
        caldav="https://posteo.de:8443/",
    ),
    Preset(
        "ionos-de",
        "IONOS (.de)",
        "imaps://imap.ionos.de:993",
        "smtps://smtp.ionos.de:465",
        exchangers="ionos.de",
        caldav="https://dav.mailbusiness.ionos.de/caldav/",
    ),
    Preset("ionos-com", "IONOS (.com)", "imaps://imap.ionos.com:993", "smtp://smtp.ionos.com:587", "", "ionos.com"),
    Preset("1und1", "1&1", "imaps://imap.1und1.de:993", "smtps://smtp.1und1.de:465", "online.de onlinehome.de"),
    *_zoho("com"),
    *_zoho("eu"),
    Preset(
        "proton",
        "Proton Bridge",
        "imap://127.0.0.1:1143",
        "smtp://127.0.0.1:1025",
        "proton.me protonmail.com protonmail.ch pm.me",
        "protonmail.ch",
        note=PROTON_NOTE,
        files_sent_copy=True,
    ),
    Preset(
        "netease", "NetEase 163", "imaps://imap.163.com:993", "smtps://smtp.163.com:465", "163.com", note=NETEASE_NOTE
    ),
]
PRESETS = {preset.key: preset for preset in _ALL}


def preset_for_address(address: str) -> Preset | None:
    domain = address.rpartition("@")[2].strip().lower()
    return next((preset for preset in PRESETS.values() if domain in preset.domains.split()), None)


def preset_for_exchanger(host: str) -> Preset | None:
    return next(
        (each for each in PRESETS.values() for domain in each.exchangers.split() if f".{host}".endswith(f".{domain}")),
        None,
    )


def preset_for_servers(imap_url: str = "", smtp_url: str = "") -> Preset | None:
    """Only if all given servers are one provider's, so that its name never vouches for a stranger's host."""
    given = {protocol: _place(url) for protocol, url in (("imap", imap_url), ("smtp", smtp_url)) if url}.items()
    for preset in PRESETS.values():
        if given and given <= {"imap": _place(preset.imap_url), "smtp": _place(preset.smtp_url)}.items():
            return preset
    return None


def _place(url: str) -> str | None:
    """A provider is known by its host, on any port. On this machine, only the port tells."""
    parts = urlsplit(url)
    return parts.netloc if parts.hostname == "127.0.0.1" else parts.hostname
