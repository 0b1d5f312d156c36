import hashlib
import ipaddress
import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

logger = logging.getLogger(__name__)

DEFAULT_API_URL = "http://localhost:8000/api"
DEFAULT_REDIRECT_URI = "http://127.0.0.1:8765/callback"


class SettingsError(Exception):
    pass


@dataclass(frozen=True)
class Settings:
    platform_url: str
    uses_oauth: bool
    client_id: str
    scopes: str
    redirect_uri: str
    allow_insecure_tls: bool
    state_dir: Path
    personal_token: str = field(repr=False)
    refresh_token: str = field(repr=False)

    @property
    def mcp_url(self) -> str:
        return f"{self.platform_url}/api/mcp"


def load_settings(environ: Mapping[str, str]) -> Settings:
    env = {name: value.strip() for name, value in environ.items() if value.strip()}
    config_dir = Path.home() / ".config" / "ironbrain"
    config_path = Path(env.get("IRONBRAIN_PLATFORM_CONFIG", config_dir / "platform.json")).expanduser()
    config = _read_config(config_path)
    platform_url = _platform_url(env.get("IRONBRAIN_API_BASE_URL", DEFAULT_API_URL))
    client_id = env.get("IRONBRAIN_OAUTH_CLIENT_ID", config.get("oauthClientId", ""))
    if config.get("refreshToken") and not client_id:
        raise SettingsError(f"{config_path} has a refreshToken, but not the oauthClientId that it was issued to.")
    token = _personal_token(env.get("IRONBRAIN_ACCESS_TOKEN", ""))
    return Settings(
        platform_url=platform_url,
        uses_oauth=_uses_oauth(env.get("IRONBRAIN_AUTH_MODE", "auto"), client_id, token),
        client_id=client_id,
        scopes=" ".join(env.get("IRONBRAIN_OAUTH_SCOPES", "").replace(",", " ").split()),
        redirect_uri=_redirect_uri(env.get("IRONBRAIN_OAUTH_REDIRECT_URI", DEFAULT_REDIRECT_URI)),
        allow_insecure_tls=_allow_insecure_tls(env.get("IRONBRAIN_ALLOW_INSECURE_TLS", ""), platform_url),
        state_dir=config_dir / "bridge",
        personal_token=token,
        refresh_token=config.get("refreshToken", ""),
    )


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_confidential(url: str) -> bool:
    """Whether a token sent to this URL stays off the open network."""
    return urlsplit(url).scheme == "https" or is_loopback(url)


def digest(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:24]


def _read_config(path: Path) -> dict[str, str]:
    try:
        config = json.loads(path.read_bytes())
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise SettingsError(f"{path} cannot be read as JSON: {error}") from error
    if not isinstance(config, dict):
        raise SettingsError(f"{path} must hold a JSON object.")
    return {key: value.strip() for key, value in config.items() if isinstance(value, str)}


def _platform_url(api_url: str) -> str:
    if not _is_url(api_url, "http", "https"):
        raise SettingsError(f"IRONBRAIN_API_BASE_URL must look like {DEFAULT_API_URL}, not {api_url!r}.")
    if not is_confidential(api_url):
        raise SettingsError("IRONBRAIN_API_BASE_URL must use https, or your token would cross the network unencrypted.")
    parts = urlsplit(api_url.lower())
    return f"{parts.scheme}://{parts.netloc}".removesuffix(":443" if parts.scheme == "https" else ":80")


def _redirect_uri(uri: str) -> str:
    # A value copied out of an authorization URL is already encoded, and would be encoded a second time.
    uri = uri if "://" in uri else unquote(uri)
    if not (_is_url(uri, "http") and is_loopback(uri)):
        raise SettingsError(f"IRONBRAIN_OAUTH_REDIRECT_URI must be a loopback address like {DEFAULT_REDIRECT_URI}.")
    return uri


def _is_url(url: str, *schemes: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in schemes and bool(parts.hostname) and (parts.port or 0) >= 0
    except ValueError:
        return False


def _personal_token(token: str) -> str:
    if not (token.isascii() and token.isprintable()):
        raise SettingsError("IRONBRAIN_ACCESS_TOKEN holds characters that no token has. Copy it again.")
    return token.removeprefix("Bearer ")


def _uses_oauth(mode: str, client_id: str, token: str) -> bool:
    modes = {"auto": bool(client_id) or not token, "oauth": True, "legacy": False}
    if mode.lower() not in modes:
        raise SettingsError(f"IRONBRAIN_AUTH_MODE must be auto, oauth or legacy, not {mode!r}.")
    return modes[mode.lower()]


def _allow_insecure_tls(value: str, platform_url: str) -> bool:
    wanted = value.lower() in {"1", "true", "yes", "on"}
    if wanted and not is_loopback(platform_url):
        logger.warning("IRONBRAIN_ALLOW_INSECURE_TLS applies to loopback only: %s is verified.", platform_url)
    return wanted
