"""Chromium on the page, with every complaint of its console kept."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def chromium():
    return shutil.which("chromium") or shutil.which("google-chrome")


@contextmanager
def browser(width=1500, height=900, **options):
    with sync_playwright() as playwright:
        program = playwright.chromium.launch(executable_path=chromium(), args=QUIET)
        page = program.new_page(viewport={"width": width, "height": height}, **options)
        page.errors, page.addresses = [], []
        page.on("console", lambda line: line.type == "error" and page.errors.append(line.text))
        page.on("pageerror", lambda error: page.errors.append(error.stack))
        page.on("request", lambda request: page.addresses.append(request.url))
        yield page
        program.close()
