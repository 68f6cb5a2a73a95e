"""Addresses and credentials that are out of the ordinary."""

from contextlib import ExitStack
from smtplib import SMTPAuthenticationError
from types import SimpleNamespace

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from app.cli.local import free_port
from app.features.alarms import sending
from app.problems import Invalid
from app.settings import Settings

NOTICE = '{"type": "test", "timestamp": "2026-01-01T00:00:00Z"}'
HOSTS = Settings(webhook_hosts=["hooks.example", "xn--brcke-lva.example", "straße.example:8080"])


@pytest.mark.parametrize(
    "address",
    [
        "xn--",
        "xn--a.example",
        "xn--0",
        "a.xn--",
        "[::1",
        "[zz]",
        "%ff",
        ":80",
        "1.2.3.999",
        "hooks.example:0",
        "hooks.example:99999",
        "hooks.example:-1",
        "hooks.example:x",
    ],
)
def test_an_impossible_webhook_is_refused(address):
    with pytest.raises(Invalid, match="url: "):
        sending.require_allowed(HOSTS, f"http://{address}/")


@pytest.mark.parametrize("address", ["xn--brcke-lva.example", "xn--strae-oqa.example:8080"])
def test_an_international_host_is_allowed_in_either_spelling(address):
    sending.require_allowed(HOSTS, f"https://{address}/")


@pytest.mark.parametrize("absent", ["PLAIN", "LOGIN"])
@pytest.mark.parametrize(
    ("user", "password"), [("ops", "plain"), ("ops", "Brücke€"), ("jörg", "x")]
)
def test_mail_logs_in_whatever_the_letters(user, password, absent):
    letters, port = [], free_port()

    async def keep(_server, _session, envelope):
        letters.append(envelope.rcpt_tos)
        return "250 OK"

    def check(*arguments):
        return AuthResult(
            success=arguments[-1] == (user.encode(), password.encode()), handled=False
        )

    def send(secret):
        smtp = {"smtp_host": "127.0.0.1", "smtp_port": port, "smtp_security": "none"}
        settings = Settings(
            **smtp, smtp_user=user, smtp_password=secret, mail_from="Brücke <a@b.example>"
        )
        sending.mail(settings, "duty@example.org", "1", NOTICE)

    login = {"authenticator": check, "auth_require_tls": False, "auth_exclude_mechanism": [absent]}
    server = Controller(SimpleNamespace(handle_DATA=keep), "127.0.0.1", port, **login)
    server.start()
    with ExitStack() as stack:
        stack.callback(server.stop)
        send(password)
        with pytest.raises(SMTPAuthenticationError):
            send(f"not {password}")
    assert letters == [["duty@example.org"]]
