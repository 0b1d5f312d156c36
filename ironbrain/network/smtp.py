import smtplib
import socket

from ironbrain.network.endpoints import Endpoint, NoStartTls


class GuardedSmtp(smtplib.SMTP):
    def __init__(self, endpoint: Endpoint) -> None:
        # The default name costs a DNS query, and would put this host's name into Received.
        super().__init__(local_hostname="[127.0.0.1]")
        self.endpoint, self._host = endpoint, endpoint.host

    def _get_socket(self, host: str, port: int, timeout: float) -> socket.socket:
        return self.endpoint.open()

    def start_tls(self) -> None:
        if not self.has_extn("starttls"):
            raise NoStartTls
        self.starttls(context=self.endpoint.tls_context())
