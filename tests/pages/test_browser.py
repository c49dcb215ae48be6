"""The dashboard in Chromium."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect, sync_playwright

from skillratchet.skills import read_skill
from tests.support import routing
from tests.support.browser import login_path, served

expect.set_options(timeout=30_000)  # other tests may have the cores


@pytest.fixture(scope="module")
def chromium():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def url(lab):
    with served(lab) as address:
        yield address


@pytest.fixture
def new_page(chromium, url):
    yield lambda: chromium.new_context(base_url=url).new_page()
    for context in chromium.contexts:
        context.close()


def click(page, name):
    page.locator("a, button, summary").get_by_text(name, exact=True).first.click()


def upload(page, label, name, text):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": text.encode()}
    page.wait_for_load_state()
    page.get_by_label(label).set_input_files(file)


def test_from_the_first_login_to_a_released_download(lab, models, new_page, tmp_path):
    page, errors = new_page(), []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.goto(login_path(lab))

    click(page, "Connect a model")
    page.get_by_label("Models are then named").fill("mine")
    form = page.locator("section", has_text="Add a connection")
    form.get_by_label("Provider").select_option("openai-compatible")
    form.get_by_label("Address").fill(models.url)
    click(page, "Add the connection")
    expect(page.get_by_label("Model on mine")).to_be_visible()

    click(page, "Skills")
    upload(page, "Skill file", "SKILL.md", routing.SKILL + "\n请只回答队列的名字。\n")
    click(page, "Upload")
    expect(page.locator(".prose")).to_contain_text("请只回答队列的名字。")

    click(page, "Datasets")
    upload(page, "Tasks file", "tasks.csv", routing.tasks_csv().replace("input", "客户留言", 1))
    expect(page.get_by_role("alert")).to_contain_text("no column for the input")
    page.locator("#column-input").select_option("客户留言")
    click(page, "Save the dataset")
    click(page, "New run")

    page.locator("[name=optimizer]").fill("mine:optimizer")
    page.locator("[name=target]").fill("mine:target")
    expect(page.get_by_text("64 rollouts")).to_be_visible()
    click(page, "Start the run")
    expect(page.get_by_text("No worker serves the runs queue")).to_be_visible()
    page.get_by_label("Comment").fill("Half written")
    with ThreadPoolExecutor() as pool:  # Playwright has this thread's event loop
        pool.submit(lab.work).result()
    expect(page.get_by_text("The skill improved: 25.0% to 100.0% on 32 test tasks")).to_be_visible()
    expect(page.get_by_label("Comment")).to_have_value("Half written")

    click(page, "Step 1")
    expect(page.locator(".decision .effect")).to_contain_text("+75.0")
    expect(page.locator(".line.added", has_text="answer birch")).to_be_visible()
    click(page, "Message val-1 is about logins.")
    expect(page.locator(".halves .badge", has_text="ed").filter(has_not_text="seed")).to_have_text(
        ["failed", "passed"]
    )

    page.get_by_role("link", name="router on tasks.csv").click()
    click(page, "Review for release")
    click(page, "Approve and release")
    expect(page.get_by_text("Approved by admin")).to_be_visible()
    with page.expect_download() as download:
        click(page, "Download")
    download.value.save_as(tmp_path / "skill.zip")
    assert read_skill(tmp_path / "skill.zip").hash == lab.get("/released/router")["version"]
    assert errors == []


def test_two_people_see_nothing_of_each_others_project(lab, new_page):
    run, admin, guest = lab.start(), new_page(), new_page()
    admin.goto(login_path(lab))
    click(admin, "Team")
    admin.get_by_label("Project name").fill("Research")
    click(admin, "Create")
    admin.wait_for_url("**/start")
    click(admin, "Team")
    click(admin, "Make a link")

    guest.goto(admin.get_by_label("Invitation link").input_value())
    guest.keyboard.press("Tab")  # the brand
    for text in ("Grace", "a long enough password"):
        guest.keyboard.press("Tab")
        guest.keyboard.type(text)
    guest.keyboard.press("Enter")
    guest.wait_for_url("**/start")
    own = guest.url.removesuffix("/start")
    for path in ("runs", "skills", "datasets", "activity"):
        guest.goto(f"{own}/{path}")
        assert not [word for word in ("router", "tasks.csv", "default") if word in guest.content()]
    for base in (own, f"/p/{lab.project_id}"):
        assert guest.goto(f"{base}/runs/{run['id']}").status == 404
    assert admin.goto(f"/p/{lab.project_id}/runs/{run['id']}").status == 200

    guest.goto(f"{own}/account")
    guest.get_by_label("Token name").fill("script")
    click(guest, "Make a token")
    as_guest = {
        "headers": {"Authorization": f"Bearer {guest.get_by_label('New token').input_value()}"}
    }
    assert lab.request("GET", "/runs", **as_guest).json()["total"] == 0
    for query in ("", "?project=default"):
        assert lab.request("GET", f"/runs/{run['id']}{query}", **as_guest).status_code == 404
