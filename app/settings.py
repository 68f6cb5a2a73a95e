"""Configuration, from `SPANSENSE_*` environment variables."""

from pathlib import Path
from typing import Literal

from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict
from sqlalchemy import URL, make_url


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SPANSENSE_", env_ignore_empty=True)

    data: Path = Path("spansense-data")
    """Folder of the embedded database and broker."""
    database_url: str | None = None
    broker_url: str | None = None
    admin_key: SecretStr | None = None
    rate_limit: float = Field(default=5000, gt=0)
    """Requests a second, for each key and API process."""
    model_memory: int = Field(default=2048, ge=1)
    """MB of models that an API process keeps ready."""
    cors_origins: list[str] = []
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"
    lease_seconds: float = 15
    """How long a silent worker keeps its job."""
    webhook_hosts: list[str] = []
    """The only hosts that webhooks may go to, each with a port if only that one."""
    smtp_host: str | None = None
    smtp_port: int = 587
    smtp_security: Literal["starttls", "tls", "none"] = "starttls"
    smtp_user: str | None = None
    smtp_password: SecretStr = SecretStr("")
    mail_from: str = "spansense@localhost"

    def embedded(self, name: str) -> URL:
        self.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        return URL.create("sqlite", database=str(self.data.resolve() / name))

    @property
    def database(self) -> URL:
        if self.database_url is None:
            return self.embedded("spansense.db")
        url = make_url(self.database_url)
        is_plain = url.drivername in ("postgres", "postgresql")
        return url.set(drivername="postgresql+psycopg") if is_plain else url
