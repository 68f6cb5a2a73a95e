"""Made the files in `f6db935/`, which must never be made again with later code.

Check out the released commit, copy this package into its `tests/`, and run there:

    python -m tests.release.make FOLDER

It writes a data folder's database, a backup, and a record of keys, requests and answers.
"""

import json
import lzma
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from app.cli.local import local_service
from tests.release import bridges
from tests.release.asking import ask, request
from tests.release.questions import changes, questions
from tests.servers import eventually

KEYS = {
    "gateway": {"role": "gateway", "structures": ["slab", "frame"]},
    "slab gateway": {"role": "gateway", "structures": ["slab"]},
    "viewer": {"role": "viewer"},
    "operator": {"role": "operator", "structures": ["slab"]},
    "admin": {"role": "admin"},
    "revoked": {"role": "admin"},
}


class Site:
    def __init__(self, service, folder):
        self.service, self.database, self.sent = service, folder / "spansense.db", []
        self.keys = {"first": re.search(r"once\): (\S+)", service.log.read_text())[1]}
        service.http.headers["Authorization"] = f"Bearer {self.keys['first']}"
        for name, body in KEYS.items():
            made = self.call("POST", "/v1/keys", json=body | {"name": name})
            self.keys[name] = made["key"]
        self.call("DELETE", f"/v1/keys/{made['id']}")

    def _asked(self, method, path, key, more):
        prefix = "" if path.startswith(("/v1", "/api")) else "/v1/structures"
        asked = request(method, prefix + path, key, **more)
        got = ask(self.service, self.keys, asked)
        assert got["status"] < 300, (path, got)
        return asked, got

    def call(self, method, path, key="first", **more):
        return self._asked(method, path, key, more)[1]["answer"]

    def send(self, path, **more):
        """As a gateway, and kept to be sent again."""
        self.sent.append(self._asked("POST", path, "gateway", more)[0])

    def count(self, rows):
        with closing(sqlite3.connect(self.database)) as connection:
            return connection.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]

    def settle(self):
        eventually(lambda: not self.count("arrivals"))


def fill(folder):
    with local_service(folder, admin_key="", webhook_hosts='["hooks.example.org"]') as service:
        site = Site(service, folder)
        bridges.slab(site)
        unstored = bridges.frame(site)
        site.settle()
        eventually(lambda: site.count(f"digests WHERE first > {bridges.START}"), 300)
        # Last, and for a structure that raises nothing more, so that nothing is ever sent to it.
        hook = {"url": "https://hooks.example.org/a", "level": "critical", "structures": ["frame"]}
        site.call("POST", "/v1/recipients", json=hook)
        site.call("GET", "/frame/damage")
        assert not site.count("deliveries")
        assert not site.count("watches WHERE silent_at IS NOT NULL")
        return site, list(questions(site, unstored))


def main(target, folder):
    site, asked = fill(folder)
    target.mkdir(exist_ok=True)
    backup = ["backup", target / "backup", "--data", folder]
    subprocess.run([sys.executable, "-m", "app.cli.main", *backup], check=True)
    with closing(sqlite3.connect(site.database)) as connection:
        connection.execute("VACUUM")
    # Without the broker's file: its spent messages name the machine.
    (target / "spansense.db.xz").write_bytes(lzma.compress(site.database.read_bytes()))
    record = {"keys": site.keys}
    with local_service(folder, "--no-worker", admin_key="") as service:
        for part, some in (("questions", asked), ("resent", site.sent), ("changes", changes())):
            record[part] = [[each, ask(service, site.keys, each)] for each in some]
    (target / "record.json.xz").write_bytes(lzma.compress(json.dumps(record).encode()))


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(temporary))
