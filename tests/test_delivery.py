"""What the dispatcher does about each answer of a webhook, against a receiver of its own."""

import time
from contextlib import contextmanager, suppress
from email import message_from_bytes
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace

import pytest
from aiosmtpd.controller import Controller
from sqlalchemy import update

from app.cli.local import free_port
from app.database import Database
from app.features.alarms import dispatcher, sending
from app.features.recipients import routes as recipients
from app.problems import Conflict
from app.settings import Settings
from app.storage.alarms import store
from app.storage.alarms.schemas import Notice
from app.tables import deliveries
from models import times
from tests.conftest import BACKENDS, fresh_database


class _Endpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.server.calls.append((time.time(), self.headers["webhook-id"]))
        status, headers = self.server.answers.pop(0) if self.server.answers else (204, {})
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        with suppress(OSError):
            while self.server.drips:
                self.send_header("x-more", "to come")
                self.flush_headers()
                time.sleep(0.05)
            self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def endpoint():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Endpoint) as server:
        server.calls, server.answers, server.drips = [], [], False
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.drips = False
            server.shutdown()


class Office:
    """A webhook, and three couriers that share its queue as three processes would."""

    def __init__(self, settings, hook):
        self.settings, self.hook, self.database = settings, hook, Database(settings.database)
        self.database.migrate()
        self.couriers = [dispatcher.Dispatcher(self.database, settings) for _ in range(3)]
        self.id = self.add(url=f"http://{settings.webhook_hosts[0]}/hook")

    def add(self, **address):
        request = SimpleNamespace(
            app=SimpleNamespace(state=SimpleNamespace(settings=self.settings))
        )
        return recipients.add_recipient(
            request, self.database, recipients.NewRecipient(**address)
        ).id

    def queue(self, count=1):
        """As alarms are, whatever the state of the recipient."""
        notice = Notice(type="test", timestamp=times.to_datetime(times.now()))
        with self.database.write() as connection:
            for _ in range(count):
                store.post(connection, self.id, notice)

    @property
    def listed(self):
        return recipients.list_recipients(self.database)[0]

    def run(self, until=None, seconds=10):
        end = time.monotonic() + seconds
        while time.monotonic() < end and not (until and until()):
            for each in self.couriers:
                each.dispatch()
            time.sleep(0.01)
        assert until is None or until()


@pytest.fixture
def office(request, tmp_path):
    is_shared = getattr(request, "param", None) == "postgresql"
    url = fresh_database(request.getfixturevalue("postgres")) if is_shared else None
    with endpoint() as hook:
        hosts = [f"127.0.0.1:{hook.server_port}"]
        mail = {"smtp_host": "127.0.0.1", "smtp_port": free_port(), "smtp_security": "none"}
        yield Office(Settings(data=tmp_path, database_url=url, webhook_hosts=hosts, **mail), hook)


@pytest.mark.parametrize("office", BACKENDS, indirect=True)
def test_couriers_send_each_notice_once_and_keep_a_pause_together(office):
    office.queue(30)
    office.run(lambda: not office.listed.waiting)
    assert len(office.hook.calls) == len({name for _, name in office.hook.calls}) == 30

    office.hook.answers = [(429, {})]
    office.queue()
    office.run(lambda: office.listed.paused_until)
    office.queue(3)
    office.run(lambda: not office.listed.waiting)
    (refused, _), *later = office.hook.calls[30:]
    assert len(later) == 4
    assert min(at for at, _ in later) >= refused + 1
    assert (office.listed.error, office.listed.paused_until) == (None, None)


@pytest.mark.parametrize(
    ("status", "retry_after", "seconds"),
    [
        (502, None, 1),
        (504, "soon", 1),
        (429, "-5", 1),
        (429, "Thu, 01 Jan 1970 00:00:00 GMT", 1),
        (503, "120", 120),
        (503, "date", 600),
        (429, "9" * 400, 3600),
        (500, None, None),
    ],
    ids=lambda value: str(value)[:10],
)
def test_the_whole_recipient_is_paused_for_as_long_as_it_asks(office, status, retry_after, seconds):
    date = formatdate(time.time() + 601, usegmt=True)
    asked = {"Retry-After": retry_after.replace("date", date)} if retry_after else {}
    office.hook.answers = [(status, asked)]
    office.queue()
    office.run(lambda: office.listed.error)
    listed, [(at, _)] = office.listed, office.hook.calls
    assert (listed.error, listed.waiting, listed.disabled) == (f"it answered {status}", 1, None)
    if seconds:
        assert 0.99 * seconds <= listed.paused_until.timestamp() - at <= 1.2 * seconds + 2
    else:
        assert listed.paused_until is None


def test_pauses_double_with_jitter_up_to_five_minutes():
    for attempts, seconds in {1: 1, 4: 8, 2000: 300}.items():
        pauses = [dispatcher.pause(attempts, None) / times.SECOND / seconds for _ in range(200)]
        assert 1 <= min(pauses) < 1.05 < 1.15 < max(pauses) <= 1.2


def test_an_answer_that_drips_is_cut_off_within_the_lease(office, monkeypatch):
    assert 15 <= sending.TIMEOUT <= min(30, dispatcher.LEASE / times.SECOND - 5)
    monkeypatch.setattr(sending, "TIMEOUT", 0.5)
    office.hook.drips = True
    office.queue()
    office.run(lambda: office.listed.error, seconds=3)
    assert (office.listed.error, office.listed.waiting) == ("it did not answer within 0.5 s", 1)


def test_gone_disables_a_webhook_until_it_is_enabled_and_others_are_told(office):
    letters = []

    async def keep(_server, _session, envelope):
        letters.append(message_from_bytes(envelope.content))
        return "250 OK"

    server = Controller(SimpleNamespace(handle_DATA=keep), "127.0.0.1", office.settings.smtp_port)
    server.start()
    try:
        office.add(email="duty@example.org", level="critical")
        office.hook.answers = [(410, {})]
        office.queue()
        office.run(lambda: letters)
    finally:
        server.stop()
    assert office.id in letters[0].get_payload(decode=True).decode()
    assert office.listed.disabled
    assert "410" in office.listed.error
    with pytest.raises(Conflict, match="disabled"):
        recipients.test_recipient(office.database, office.id)

    with office.database.write() as connection:
        connection.execute(update(deliveries).values(created=times.now() - 4 * times.DAY))
    office.queue(2)
    office.couriers.append(dispatcher.Dispatcher(office.database, office.settings))
    office.run(seconds=0.3)
    assert (len(office.hook.calls), office.listed.waiting) == (1, 2)
    recipients.enable_recipient(office.database, office.id)
    office.run(lambda: not office.listed.waiting)
    assert (len(office.hook.calls), office.listed.disabled, office.listed.error) == (3, None, None)
