"""Every request here goes to the app itself, in this process; other sites are only headers."""

import re
from contextlib import ExitStack

import pytest
from fastapi.testclient import TestClient
from live_parts import LOOPBACK
from receivers import station

from oddframe.live.web import create_app, sessions

OWN = f"{LOOPBACK}:8420"
PASSWORD = "pä ss:w0rd"
BEARER = {"Authorization": f"Bearer {PASSWORD}".encode()}


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as running:

        def start(**settings):
            running.close()
            site = running.enter_context(station(tmp_path, **settings))
            app = create_app(site.config, site.store, site.cameras)
            client = TestClient(app, f"http://{OWN}", follow_redirects=False)
            client.store, client.event = site.store, site.event()
            return client

        yield start


def every_call(client):
    described = client.app.openapi()["paths"]
    calls = [(method, path) for path, methods in described.items() for method in methods]
    calls += [("get", path) for path in ("/", "/events", "/events/{event_id}", "/cameras/{name}")]
    calls += [("get", "/search"), ("get", "/api/openapi.json")]
    names = {"name": "drive", "event_id": client.event.id, "track_id": client.event.id}
    return [(method.upper(), path.format(**names)) for method, path in calls]


def statuses(client, headers):
    return {
        path: client.request(method, path, headers=headers).status_code
        for method, path in every_call(client)
    }


def status_as(client, host, **headers):
    return client.get("/api/events", headers={"Host": host, **headers}).status_code


def test_without_a_password_it_answers_only_as_loopback_and_to_no_proxy(serve):
    client = serve()
    assert status_as(client, OWN, **{"X-Forwarded-For": "192.0.2.1"}) == 403
    for host in OWN, "localhost:9000", "LOCALHOST", "[::1]:8420":
        assert status_as(client, host) == 200, host
    for host in "localhost.other.example", "0.0.0.0:8420", "192.0.2.1", "x@localhost", "[", "":
        assert status_as(client, host) == 403, host
    assert set(statuses(client, {"Host": "other.example:8420"}).values()) == {403}


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": f"http://{LOOPBACK}:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ],
)
def test_another_site_can_neither_read_nor_change_anything(serve, headers):
    client = serve()
    assert set(statuses(client, headers).values()) == {403}
    assert client.store.notices() == []


def test_a_link_from_another_site_opens_a_page_but_a_form_does_nothing(serve):
    client, link = serve(), {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert client.get(f"/events/{client.event.id}", headers=link).status_code == 200
    assert client.post("/api/cameras/drive/test-alert", headers=link).status_code == 403


def test_a_proxy_works_under_the_address_in_the_config(serve):
    client = serve(url="https://cams.example", hosts=["Cams.lan"], password=PASSWORD)
    client.headers.update(BEARER | {"X-Forwarded-For": "192.0.2.1"})
    for host in OWN, "cams.example", "cams.lan:8420":
        assert status_as(client, host, Origin="https://cams.example") == 200
        assert status_as(client, host, Origin="https://cams.example:8443") == 403


def test_no_answer_may_be_framed_embedded_or_kept(serve):
    client = serve()
    for path in "/", f"/api/events/{client.event.id}/picture.jpg", "/nothing":
        headers = client.get(path).headers
        assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
        assert headers["Cross-Origin-Resource-Policy"] == "same-origin"
        assert headers["Cache-Control"] == "no-store"
        assert "Access-Control-Allow-Origin" not in headers


def test_a_large_or_endless_body_is_refused(serve):
    client = serve()
    assert client.patch("/api/cameras/drive", content=bytes(100_000)).status_code == 413
    assert client.patch("/api/cameras/drive", content=iter([b"{}"])).status_code == 411


def test_with_a_password_only_health_is_open(serve):
    client = serve(password=PASSWORD)
    answered = {path: status for path, status in statuses(client, {}).items() if status != 401}
    assert answered == {"/healthz": 200}
    assert client.get("/metrics", headers=BEARER).status_code == 200
    assert client.get("/api/events", auth=("anyone", PASSWORD)).status_code == 200
    assert status_as(client, "192.0.2.1:8420", **BEARER) == 200
    assert status_as(client, "other.example", **BEARER) == 403
    for wrong in "Bearer", "Bearer wrong", "Basic !", "Basic Og==", "Other x":
        assert status_as(client, OWN, Authorization=wrong) == 401, wrong


def test_signing_in_leads_on_to_the_page_that_was_asked_for(serve):
    client = serve(password=PASSWORD)
    form = client.get(f"/events/{client.event.id}", headers={"Accept": "text/html"})
    assert (form.status_code, "drive" in form.text) == (401, False)
    then = re.search(r'name="then".*value="(.*)"', form.text)[1]
    assert client.post("/sign-in", data={"password": "wrong", "then": then}).status_code == 401
    answer = client.post("/sign-in", data={"password": PASSWORD, "then": then})
    assert "HttpOnly" in answer.headers["Set-Cookie"]
    assert "drive" in client.get(answer.headers["Location"]).text
    for away in "//other.example", "/\\other.example", "https://other.example":
        answer = client.post("/sign-in", data={"password": PASSWORD, "then": away})
        assert answer.headers["Location"] == "/"
    client.post("/sign-out")
    assert client.get("/").status_code == 401


def test_a_session_outlasts_a_restart_but_not_a_new_password_or_its_time(serve, monkeypatch):
    def signed_in():
        return serve(password=PASSWORD).post("/sign-in", data={"password": PASSWORD})

    def status(cookie, password=PASSWORD):
        return status_as(serve(password=password), OWN, Cookie=cookie)

    cookie = signed_in().headers["Set-Cookie"].partition(";")[0]
    assert status(cookie) == 200
    assert status(cookie, "another") == status(cookie.replace("=", "=9", 1)) == 401
    monkeypatch.setattr(sessions, "LASTS_S", -1)
    assert status(signed_in().headers["Set-Cookie"].partition(";")[0]) == 401


def test_signing_out_ends_that_session_for_good_and_no_other(serve):
    def signed_in(**headers):
        answer = client.post("/sign-in", data={"password": PASSWORD}, headers=headers)
        client.cookies.clear()
        return answer.headers["Set-Cookie"].partition(";")[0]

    client = serve(password=PASSWORD)
    phone, replaced = signed_in(), signed_in()
    laptop = signed_in(Cookie=replaced)
    client.store.database.back_up()
    for _ in range(2):
        assert client.post("/sign-out", headers={"Cookie": laptop}).status_code == 303
    for _ in range(2):
        for ended in laptop, replaced:
            answers = statuses(client, {"Cookie": ended})
            assert {path for path, status in answers.items() if status != 401} == {"/healthz"}
        assert status_as(client, OWN, Cookie=phone) == 200
        client = serve(password=PASSWORD)
    client.store.repair()
    assert status_as(serve(password=PASSWORD), OWN, Cookie=laptop) == 401


def test_guessing_is_cut_short_without_throwing_the_operator_out(serve, monkeypatch):
    monkeypatch.setattr(sessions, "GUESSING_S", 3600)
    client = serve(password=PASSWORD)
    client.post("/sign-in", data={"password": PASSWORD})
    for _ in range(sessions.MOST_GUESSES):
        assert client.post("/sign-in", data={"password": "wrong"}).status_code == 401
    assert client.post("/sign-in", data={"password": PASSWORD}).status_code == 429
    assert client.get("/").status_code == 200
    client.cookies.clear()
    assert client.get("/metrics", headers=BEARER).status_code == 429
