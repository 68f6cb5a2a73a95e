"""One notice, as a webhook signed after the Standard Webhooks specification, or as mail."""

import asyncio
import hmac
import smtplib
import ssl
import time
from base64 import b64decode, b64encode
from contextlib import closing
from datetime import UTC
from email.message import EmailMessage
from email.utils import formatdate, parsedate_to_datetime
from functools import cache

import httpx

from app.problems import Invalid
from app.settings import Settings
from app.storage.alarms.schemas import Notice

TIMEOUT, MAIL_TIMEOUT = 20, 8  # Standard Webhooks advises 15 to 30 s.
"""Seconds for a webhook as a whole, and for each step of a mail."""
SECRET_PREFIX = "whsec_"
LAPSED = "recipient.lapsed"
_PORTS = {"http": 80, "https": 443}
_tls = cache(httpx.create_ssl_context)


class Lapse(Notice):
    """Mailed to the other recipients when one no longer hears of alarms."""

    message: str


class Refused(ConnectionError):
    def __init__(self, response: httpx.Response) -> None:
        super().__init__(f"it answered {response.status_code}")
        self.status = response.status_code
        self.retry_after = _seconds(response.headers.get("retry-after", ""))


def _seconds(retry_after: str) -> float | None:
    """Read a number of seconds, or a date."""
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        date = parsedate_to_datetime(retry_after)
    except ValueError, OverflowError:
        return None
    return date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time()


def require_allowed(settings: Settings, url: str) -> None:
    """Check it with the parser that will make the request, so that the two cannot disagree."""
    try:
        address = httpx.URL(url)
        names = {address.host, address.raw_host.decode()}  # A host is decoded only when asked for.
    except (httpx.InvalidURL, ValueError) as error:
        raise Invalid(f"url: {error}") from None
    if address.scheme not in _PORTS:
        raise Invalid("url: a webhook is an http or https address")
    port = _PORTS[address.scheme] if address.port is None else address.port
    if not 0 < port < 2**16:
        raise Invalid("url: a port is from 1 to 65535")
    allowed = {host.lower() for host in settings.webhook_hosts}
    if not allowed & {*names, *(f"{name}:{port}" for name in names)}:
        raise Invalid(f"url: {address.host!r} is not among the service's SPANSENSE_WEBHOOK_HOSTS")


async def _post(url: str, headers: dict[str, str], body: str) -> httpx.Response:
    """The client's own timeouts start afresh with every byte, so an answer could drip for ever."""
    try:
        async with (
            asyncio.timeout(TIMEOUT),
            httpx.AsyncClient(verify=_tls(), timeout=None) as client,
            client.stream("POST", url, content=body, headers=headers) as response,
        ):
            return response
    except TimeoutError:
        raise TimeoutError(f"it did not answer within {TIMEOUT:g} s") from None


def webhook(settings: Settings, url: str, secret: str, message_id: str, body: str) -> None:
    """A redirect is a failure: it could lead to a host that is not allowed."""
    require_allowed(settings, url)
    timestamp, key = str(int(time.time())), b64decode(secret.removeprefix(SECRET_PREFIX))
    signature = hmac.digest(key, f"{message_id}.{timestamp}.{body}".encode(), "sha256")
    headers = {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": timestamp,
        "webhook-signature": f"v1,{b64encode(signature).decode()}",
    }
    with closing(asyncio.new_event_loop()) as loop:  # `asyncio.run` would wait for a hung look-up.
        response = loop.run_until_complete(_post(url, headers, body))
        loop.run_until_complete(loop.shutdown_asyncgens())
    if not response.is_success:
        raise Refused(response)


def _letter(body: str) -> tuple[str, str]:
    notice = Notice.model_validate_json(body)
    if notice.type == LAPSED:
        return "spansense: alarms do not reach a recipient", Lapse.model_validate_json(body).message
    if notice.event is None or notice.alarm is None:
        return "spansense: a test", "Alarms will reach this address."
    event, alarm = notice.event, notice.alarm
    subject = f"{alarm.structure}: {alarm.level} alarm {event.event}: {alarm.name}"
    by = f"\n\n{event.event.capitalize()} by {event.by}: {event.note}" if event.by else ""
    text = f"{alarm.message}{by}\n\nAlarm {alarm.id}, {event.time:%Y-%m-%d %H:%M:%S} UTC"
    return " ".join(subject.split()), text


def _log_in(smtp: smtplib.SMTP, user: str, password: str) -> None:
    """The standard has credentials in UTF-8 (RFC 4616), but smtplib sends only ASCII."""
    if (user + password).isascii():
        smtp.login(user, password)
        return
    smtp.ehlo_or_helo_if_needed()
    is_plain = "PLAIN" in smtp.esmtp_features.get("auth", "").upper().split()
    code, reply = smtp.docmd("AUTH", "PLAIN" if is_plain else "LOGIN")
    for answer in [f"\0{user}\0{password}"] if is_plain else [user, password]:
        if code == 334:
            code, reply = smtp.docmd(b64encode(answer.encode()).decode())
    if code != 235:
        raise smtplib.SMTPAuthenticationError(code, reply)


def mail(settings: Settings, address: str, message_id: str, body: str) -> None:
    if settings.smtp_host is None:
        raise Invalid("the service has no SPANSENSE_SMTP_HOST")
    message, (subject, text) = EmailMessage(), _letter(body)
    message["From"], message["To"], message["Subject"] = settings.mail_from, address, subject
    message["Date"], message["Message-ID"] = formatdate(), f"<{message_id}@spansense>"
    message.set_content(text)
    server, context = (settings.smtp_host, settings.smtp_port), ssl.create_default_context()
    with (
        smtplib.SMTP_SSL(*server, timeout=MAIL_TIMEOUT, context=context)
        if settings.smtp_security == "tls"
        else smtplib.SMTP(*server, timeout=MAIL_TIMEOUT)
    ) as smtp:
        if settings.smtp_security == "starttls":
            smtp.starttls(context=context)
        if settings.smtp_user:
            _log_in(smtp, settings.smtp_user, settings.smtp_password.get_secret_value())
        smtp.send_message(message)
