"""Where each release's archive is kept, and what is asked of it."""

from pathlib import Path

FOLDER = Path(__file__).with_name("archives")
TOKEN = "sr_of_the_released_archive"
SECRET = "the secret of the released archive"

_LISTS = "connections skills datasets runs members events generations kernels projects"
_PARTS = {
    "runs": ("", "/steps", "/comments", "/rollouts?limit=2", "/calls?limit=1", "/inner-runs"),
    "skills": ("/versions", "/releases"),
    "datasets": ("", "/tasks?limit=2"),
    "generations": ("",),
    "kernels": ("",),
}


def paths(api):
    for name in _LISTS.split():
        yield f"/{name}"
        for item in api.get(f"/{name}")["items"] * (name in _PARTS):
            yield from (f"/{name}/{item['id']}{part}" for part in _PARTS[name])
            if name == "runs":
                yield f"/versions/{item['best_version']}"
                for each in api.get(f"/runs/{item['id']}/rollouts", limit=1)["items"]:
                    yield f"/runs/{item['id']}/rollouts/{each['rollout_key']}"


def answer(api, path):
    response = api.request("GET", path)
    assert response.is_success, f"{path}: {response.text}"
    return response.json()
