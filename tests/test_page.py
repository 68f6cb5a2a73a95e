"""The dashboard in Chromium, against the running service."""

import re

import pytest
from playwright.sync_api import expect

from app.cli.local import local_service
from models.times import SECOND, now
from tests import streams
from tests.browsing import browser, chromium
from tests.conftest import Bridge, require
from tests.references import slab
from tests.streams import FACTORS, lorry

HOSTILE = '<img src=x onerror="alert(1)"><b>Mill</b> & Co'
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    require(chromium(), "Chromium")
    with local_service(tmp_path_factory.mktemp("page")) as service:
        yield service


def sign_in(page, service, key):
    page.goto(service.url)
    page.get_by_label("Key").fill(key)
    page.get_by_role("button", name="Sign in").click()


def test_an_operators_day(service):
    check = {"quantity": "moment_x", "capacity": 2e6, "permanent": 2e5, "factors": FACTORS}
    watched = {"limits": {HOSTILE: {"sensor": "D2", "critical": 3}}, "checks": {HOSTILE: check}}
    bridge = Bridge(service, streams.description(name=HOSTILE, **watched))
    bridge.train()
    lorries = [lorry(10), lorry(58.6), lorry(63, laden=3.5)]
    times, table, _ = streams.traffic(
        70, lorries=lorries, start=now() // SECOND * SECOND - 70 * SECOND
    )
    streams.post(bridge, times[:500], table[:500])
    with browser() as page:
        sign_in(page, service, service.key)
        page.get_by_role("link", name=HOSTILE).click()
        expect(page.get_by_role("heading", level=1)).to_have_text(HOSTILE)

        field, figure = page.locator(".plan image"), page.locator(".history .figure")
        expect(figure).to_have_text(re.compile(r"^−?\d\.\d+ ± .* kN·m/m"))
        quiet = field.get_attribute("href")
        streams.post(bridge, times[500:600], table[500:600])
        expect(figure).to_have_text(re.compile(r"^\d\d.* ± .* kN·m/m"))
        assert field.get_attribute("href") != quiet

        box = page.locator(".plan .deck").bounding_box()
        page.mouse.click(box["x"] + box["width"] * 7.3 / 42.68, box["y"] + box["height"] / 2)
        expect(page.locator(".history h2")).to_have_text(re.compile(r"x 7\.[234], y 5\.0 m"))
        expect(page.locator(".history")).to_contain_text("95% band")
        for view, title in (
            ("Highest in the period", r"along \(kN"),
            ("Uncertainty", "half of the"),
        ):
            page.get_by_label("View").select_option(label=view)
            expect(page.locator(".legend")).to_contain_text(re.compile(title))
        page.get_by_label("Time").fill("600")
        expect(page.locator(".history .cursor")).to_have_count(1)
        with page.expect_download() as saved:
            page.get_by_role("button", name="PNG").click()
        assert saved.value.path().read_bytes().startswith(b"\x89PNG")

        streams.post(bridge, times[600:], table[600:])
        alarm = page.locator(".alarm.critical")
        expect(alarm).to_contain_text(HOSTILE)
        alarm.get_by_label("Note").fill(HOSTILE)
        alarm.get_by_role("button", name="Acknowledge").click()
        expect(alarm).to_contain_text("acknowledged")
        page.get_by_role("link", name="Alarms").click()
        expect(page.get_by_role("row").filter(has_text="acknowledged")).to_contain_text(HOSTILE)
        page.get_by_role("link", name="Report").click()
        expect(page.locator("main")).to_contain_text("The heaviest of")
        expect(page.locator(".plan image[href]")).to_have_count(2)

        page.get_by_role("link", name="Models").click()
        page.get_by_role("button", name="Train the field model").click()
        expect(page.locator(".job")).to_contain_text("running")
        second, first = (page.get_by_role("row").filter(has_text=f"Model {k}") for k in (2, 1))
        expect(second).to_contain_text("live")
        second.get_by_role("button", name="Roll back").click()
        expect(first).to_contain_text("live")
        assert bridge.call("GET", "/field")["model"] == 1
        second.get_by_role("button", name="Promote").click()
        expect(second).to_contain_text("live")
        assert page.errors == []
        assert all(each.startswith((service.url, "data:", "blob:")) for each in page.addresses)


def test_a_new_bridge_on_a_tablet(service, tmp_path):
    (tmp_path / "day.csv").write_text("time;D1\n2026-05-01T12:00:00Z;0,5\nlater;0,6\n")
    with browser(820, 1180, has_touch=True) as page:
        sign_in(page, service, service.key)
        page.get_by_role("link", name="Add a bridge").click()
        page.get_by_label("Id", exact=True).fill("mill")
        page.get_by_label("Spans (m)").fill("9,5; x")
        expect(page.get_by_role("alert")).to_contain_text('"x" is not a number')
        page.get_by_label("Spans (m)").fill("9,5")
        page.get_by_label("Sensors, one").fill(
            "id\tquantity\nD1\tDeflection\t4,7\t5\tmm\n\nE1, strain, 4, 2, µε"
        )
        expect(page.locator(".plan .sensor")).to_have_count(2)
        page.get_by_role("button", name="Add the bridge").click()
        expect(page.locator("main")).to_contain_text("Nothing has been trained yet")
        assert service.call("GET", "/structures/mill")["model"]["spans"] == [9.5]
        traits = service.call("GET", "/structures/mill/state")["superstructure"]
        assert (traits["is_solid"], traits["main_moment"]) == (False, "moment_x")
        assert traits["on_members"] == ["reaction"]
        assert {"moment_x", "girder_moment", "stress_x"} & {*traits["quantities"]} == {"moment_x"}
        for tab, text in (
            ("Live", "no field model yet"),
            ("Damage", "no damage model"),
            ("Report", "no field model"),
        ):
            page.get_by_role("link", name=tab, exact=True).click()
            expect(page.locator("main")).to_contain_text(text)
        page.get_by_role("link", name="Upload").click()
        page.get_by_label("File", exact=True).set_input_files(tmp_path / "day.csv")
        page.get_by_role("button", name="Upload").click()
        expect(page.locator("main")).to_contain_text(
            re.compile("1 values stored.*'later' is not a date")
        )
        page.get_by_role("link", name="Sensors").click()
        page.get_by_label("strain sensors").fill("4")
        page.get_by_role("button", name="Propose a layout").click()
        expect(page.locator(".plan .proposed")).to_have_count(5)
        assert page.evaluate("document.documentElement.scrollWidth") <= 820
        assert page.errors == []


def test_a_plain_sensors_file_and_history(service, tmp_path):
    sensors = [*slab()["sensors"], {"id": HOSTILE, "quantity": "crack", "unit": "mm"}]
    bridge = Bridge(service, slab() | {"sensors": sensors})
    (tmp_path / "run.csv").write_text(f"Time (min);{HOSTILE}\n0;0,31\n10;\n20;1,250\n")
    with browser() as page:
        sign_in(page, service, service.key)
        page.goto(f"{service.url}/#/bridge/{bridge.id}/upload")
        page.get_by_label("File", exact=True).set_input_files(tmp_path / "run.csv")
        page.get_by_label("Start").fill("2026-05-16T12:00:00+02:00")
        page.get_by_role("button", name="Upload").click()
        expect(page.locator("main")).to_contain_text(re.compile("2 values stored.*1 were gaps"))
        page.get_by_role("link", name="Sensors").click()
        page.get_by_label("Sensor", exact=True).select_option(HOSTILE)
        expect(page.get_by_role("img", name=f"{HOSTILE} (mm)")).to_contain_text("1.2")
        assert page.errors == []


def test_a_girder_deck_is_drawn_on_the_bearings_of_its_model(service):
    girder = {"material": "concrete", "web": 0.4, "depth": {"u": [0, 18], "value": [1.2, 1.6]}}
    model = {
        "kind": "deck",
        "spans": [18],
        "width": 8,
        "materials": {"concrete": {"youngs_modulus": 35e9, "poisson_ratio": 0.2}},
        "slab": {"thickness": 0.25, "material": "concrete"},
        "girders": [girder | {"id": "A", "y": 2, "inclination": 20}, girder | {"id": "B", "y": 6}],
    }
    bridge = Bridge(service, {"model": model})
    traits = bridge.call("GET", "/state")["superstructure"]
    assert (traits["is_solid"], traits["main_moment"]) == (True, "girder_moment")
    assert {"stress_x", "bearing_reaction"} <= {*traits["on_members"]} < {*traits["quantities"]}
    with browser() as page:
        sign_in(page, service, service.key)
        page.goto(f"{service.url}/#/bridge/{bridge.id}")
        expect(page.get_by_role("img", name="Cross-section")).to_be_visible()
        expect(page.locator(".plan .bearing")).to_have_count(4)
        expect(page.locator(".plan .support")).to_have_count(0)
        deck, *boxes = (each.bounding_box() for each in page.locator(".deck, .bearing").all())
        drawn = [8 - 8 * (b["y"] + b["height"] / 2 - deck["y"]) / deck["height"] for b in boxes]
        modelled = [y for _, y in bridge.call("GET", "/survey?quantity=bearing_reaction")]
        assert drawn == pytest.approx(modelled, abs=0.05)
        assert page.errors == []
    bridge.call("PUT", json={})
    assert bridge.call("GET", "/state")["superstructure"] is None


def test_a_wrong_key_and_a_viewers(service):
    bridge = Bridge(service, slab())
    with browser() as page:
        sign_in(page, service, "wrong")
        expect(page.get_by_role("alert")).to_contain_text("not known here")
        sign_in(
            page,
            service,
            service.call(
                "POST", "/keys", json={"name": "wall", "role": "viewer", "structures": [bridge.id]}
            )["key"],
        )
        expect(page.locator(".tiles a")).to_have_count(1)
        page.goto(f"{service.url}/#/bridge/{bridge.id}/models")
        expect(page.locator("main")).to_contain_text("Nothing has been trained yet")
        expect(page.locator("main button")).to_have_count(0)
