import inspect
import pkgutil
import re
from importlib import import_module
from pathlib import Path

import pytest

import itlbook as itl

API = Path(__file__).parents[2] / "book/reference/api"
GROUPS = sorted(p.stem for p in API.glob("*.md") if "{api}" in p.read_text("utf-8"))
PACKAGES = [
    import_module(f"itlbook.{module.name}")
    for module in pkgutil.iter_modules(itl.__path__)
    if module.name[0] != "_" and module.name != "plotting"
]
PUBLIC = {
    f"{module.__name__}.{name}": value
    for module in (itl, *PACKAGES)
    for name in getattr(module, "__all__", [])
    if not inspect.ismodule(value := getattr(module, name))
    and (module is itl or value is not getattr(itl, name, None))
}


def listed(group):
    text = (API / f"{group}.md").read_text("utf-8")
    return [
        f"{module}.{line.split()[0]}"
        for module, body in re.findall(r"```\{api\} (\S+)\n(.*?)```", text, re.DOTALL)
        for line in body.splitlines()
    ]


def test_every_public_name_is_listed_once():
    assert sorted(name for group in GROUPS for name in listed(group)) == sorted(PUBLIC)


def test_examples_say_what_they_need_and_serve_both_frameworks():
    for name, value in PUBLIC.items():
        text = inspect.getdoc(value)
        if re.search(r">>> .*(import pandas|to_frame\()", text):
            assert re.search(r"(With|needs) pandas", text), name
        if name.startswith("itlbook.differentiable."):
            assert ">>> import torch" in text, name
            assert ">>> import jax" in text, name


def test_the_calls_in_the_table_of_tasks_run():
    pytest.importorskip("torch")
    text = API.with_suffix(".md").read_text("utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], names)
    calls = re.findall(r"^\|[^|]+\| \{\w+\}`(.+?) <", text, re.MULTILINE)
    assert len(calls) > 10
    for call in calls:
        assert eval(call, names) is not None


@pytest.mark.site
@pytest.mark.parametrize("group", GROUPS)
def test_entries_link_to_source_and_chapter(site, html, group):
    page = site / f"book/reference/api/{group}.html"
    entries = html(f"book/reference/api/{group}").select("section > dl.py")
    assert [entry.dt["id"] for entry in entries] == listed(group)
    for entry in entries:
        name = entry.dt["id"]
        assert entry.select(".doctest"), name
        assert entry.select("dt.sig:not(:has(.viewcode-link))") == [], name
        assert "/api/" not in entry.select_one(".api-chapter a")["href"], name
        link = entry.dt.select_one("a:has(.viewcode-link)")
        address, anchor = link["href"].split("#")
        assert anchor == PUBLIC[name].__name__
        source = (page.parent / address).read_text("utf-8")
        assert f'class="viewcode-block" id="{anchor}"' in source
