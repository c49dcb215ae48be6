import asyncio
import io
import os
import tarfile
import zipfile

import pytest

from skillratchet.errors import BadInputError
from worker.sandbox.entry import open_workspace
from worker.sandbox.packages import check_requirement, install_packages


def build_wheel(index, name, requires=""):
    info = f"{name}-1.0.dist-info"
    contents = {
        f"{name}.py": "def main(): print('hello')",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n{requires}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
        f"{info}/RECORD": "",
    }
    with zipfile.ZipFile(index / f"{name}-1.0-py3-none-any.whl", "w") as wheel:
        for path, text in contents.items():
            wheel.writestr(path, text)


def build_source(index, trace):
    """Its build leaves a file at `trace`, and needs nothing from an index."""
    contents = {
        "pyproject.toml": "[build-system]\nrequires=[]\nbuild-backend='b'\nbackend-path=['.']",
        "b.py": f"open({str(trace)!r}, 'w')",
    }
    with tarfile.open(path := index / "source-1.0.tar.gz", "w:gz") as archive:
        for name, text in contents.items():
            entry = tarfile.TarInfo(f"source-1.0/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return path


def use_index(patch, folder):
    patch.setenv("PIP_CONFIG_FILE", os.devnull)
    patch.setenv("PIP_NO_INDEX", "1")
    patch.setenv("PIP_FIND_LINKS", str(folder))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    index, data = tmp_path_factory.mktemp("index"), tmp_path_factory.mktemp("data")
    build_wheel(index, "greeter", "Requires-Dist: helper\n")
    build_wheel(index, "helper")
    with pytest.MonkeyPatch.context() as patch:
        use_index(patch, index)
        install_packages(["greeter==1.0"], data / "cache")
    return data


def test_package_is_installed_once_and_is_read_only_inside(backend, data, tmp_path, monkeypatch):
    use_index(monkeypatch, tmp_path)
    packages = install_packages([" Greeter == 1.0", "greeter==1.0"], data / "cache")
    command = f"echo > {packages}/greeter.py; greeter; python3 -c 'import helper; helper.main()'"
    with open_workspace({}, hidden=[data], packages=packages, backend=backend) as workspace:
        assert asyncio.run(workspace.run(command)).stdout == b"hello\nhello\n"


@pytest.mark.parametrize(("name", "cause"), [("source", "No matching"), ("front", "only wheels")])
def test_source_is_never_built_even_when_a_wheel_links_to_it(tmp_path, monkeypatch, name, cause):
    source = build_source(tmp_path, tmp_path / "built")
    build_wheel(tmp_path, "front", f"Requires-Dist: source @ {source.as_uri()}\n")
    use_index(monkeypatch, tmp_path)
    with pytest.raises(BadInputError, match=cause):
        install_packages([name], tmp_path / "cache")
    assert not (tmp_path / "built").exists()
    assert not list((tmp_path / "cache").rglob("packages"))


def test_anything_but_names_and_versions_is_refused():
    refused = ["", "-r x", "--pre", ".", "./a", "/a", "a @ file:///a", "git+ssh://h/a", "a\n-e ."]
    for text in [*refused, "a.whl", "a.tar.gz", "a.zip[x]", "a==1 --hash=x", "a;os_name=='x'"]:
        with pytest.raises(BadInputError, match="not a package name"):
            check_requirement(text)
    assert check_requirement("Ruamel.YAML [a, b] >= 0.1, <2") == "ruamel-yaml[a,b]>=0.1,<2"
