"""Run by the installed Python: log in, and print pages that need the bundled files."""

import re

import httpx

from skillratchet.cli import hosting

with (
    hosting.serving("127.0.0.1", 0) as (client, archive),
    httpx.Client(base_url=client.url, follow_redirects=True, timeout=120, trust_env=False) as http,
):
    runs = http.get(hosting.login_link(archive, client.url)).raise_for_status()
    for asset in re.findall(r'"(/static/[^"]+)"', runs.text):
        http.get(asset).raise_for_status()
    print(runs.text, http.get(runs.url.join("start")).raise_for_status().text)
