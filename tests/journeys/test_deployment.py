import re
import shutil
import ssl

import httpx2
import trustme

from outbox.demo.servers import HOST, free_port, running
from tests.lab.environment import CHECKOUT, new_folder

NGINX = shutil.which("nginx") or "/usr/sbin/nginx"


def test_the_documented_proxy_demands_a_client_certificate_for_rest_alone(installation):
    folder, port, authority = new_folder("nginx"), free_port(), trustme.CA()
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    authority.cert_pem.write_to_path(folder / "clients.pem")
    server = re.search(r"```nginx\n(.*?)```", (CHECKOUT / "docs/production.md").read_text(), re.DOTALL)[1]
    for documented, ours in {"/etc/ironbrain": folder, " 443": f" {HOST}:{port}", "8000": installation.port}.items():
        server = re.sub(rf"{documented}\b", str(ours), server)
    paths = "".join(f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    config = f"daemon off; pid {folder}/pid; events {{}} http {{ access_log off; {paths} {server} }}"
    (folder / "nginx.conf").write_text(config)

    installation.environment["IRONBRAIN_PUBLIC_URL"] = url = f"https://localhost:{port}"
    installation.adduser()
    headers = {"Authorization": f"Bearer {installation.addtoken()}"}
    plain, certified = ssl.create_default_context(), ssl.create_default_context()
    for context in (plain, certified):
        authority.configure_trust(context)
    authority.issue_cert("agent.example.test").configure_cert(certified)

    installation.start()
    with running([NGINX, "-e", "stderr", "-c", folder / "nginx.conf"], port, folder / "log"):
        statuses = [httpx2.get(f"{url}/api/whoami", headers=headers, verify=c).status_code for c in (plain, certified)]
        ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
        assert statuses == [403, 200]
        assert httpx2.post(f"{url}/api/mcp", json=ping, headers=headers, verify=plain).status_code == 200
        assert httpx2.get(f"{url}/accounts/login/", verify=plain).status_code == 200
