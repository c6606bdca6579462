"""The server's TLS certificate, which can be renewed while it runs."""

import logging
import ssl
from pathlib import Path

log = logging.getLogger(__name__)


class Certificate:
    """`pem` is what the files of the private key and of the chain held when last read."""

    def __init__(self, key: Path, chain: Path) -> None:
        self._key, self._chain = key, chain
        self.pem = self._read()

    def renewed(self) -> bool:
        """Read the files again. True if they have changed and go together, so that `pem` should be served."""
        try:
            last, self.pem = self.pem, self._read()
            if self.pem == last:
                return False
            self.context()
        except OSError as error:
            log.warning("The TLS files have changed and cannot be used, so the old ones stay: %s", error)
            return False
        log.info("The TLS certificate is renewed")
        return True

    def context(self) -> ssl.SSLContext:
        """Serves what the files hold now."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self._chain, self._key, password="")
        return context

    def _read(self) -> tuple[bytes, bytes]:
        return self._key.read_bytes(), self._chain.read_bytes()
