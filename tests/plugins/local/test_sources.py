from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sixgate.plugins.local.jobs import WrongModel
from sixgate.plugins.local.sources import Source, cache_dir, locate


def test_hub_names_lead_into_the_cache(tmp_path):
    assert locate("acme/tiny", tmp_path) == Source(Path("acme/tiny.Q8_0.gguf"), "acme/tiny")
    assert locate("acme/tiny", tmp_path).path == cache_dir() / "acme/tiny.Q8_0.gguf"
    name = "acme/tiny/q4/a.GGUF"
    assert locate(name, tmp_path) == Source(Path(name), "acme/tiny", "q4/a.GGUF")


def test_a_path_is_relative_to_the_config_and_wins_over_a_hub_name(tmp_path, monkeypatch):
    model = tmp_path / "acme/tiny/a.gguf"
    model.parent.mkdir(parents=True)
    model.write_bytes(b"GGUF")
    monkeypatch.setenv("HOME", str(tmp_path / "acme"))
    for name in ("acme/tiny/a.gguf", "./acme/tiny/a.gguf", str(model), "~/tiny/a.gguf"):
        assert locate(name, tmp_path) == Source(model)


@pytest.mark.parametrize("name", ["", "tiny", "a.gguf", "models/a.gguf", "./a/b/c.gguf", "a/b/c.bin", "a/" + "b" * 300])
def test_a_name_that_is_neither_file_nor_repo_is_refused(tmp_path, name):
    with pytest.raises(WrongModel, match=r"there is no file .*owner/repo"):
        locate(name, tmp_path)


def test_a_file_that_is_not_gguf_is_refused(tmp_path):
    (tmp_path / "a.gguf").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(WrongModel, match=r"a\.gguf is not a GGUF file"):
        locate("a.gguf", tmp_path)


@given(st.lists(st.sampled_from(["a", "b.gguf", "..", ".", "", "~", "\0", "é"]), max_size=6).map("/".join))
def test_no_name_leads_out_of_the_cache(tmp_path_factory, name):
    try:
        source = locate(name, tmp_path_factory.getbasetemp())
    except WrongModel:
        return
    assert source.path.resolve().is_relative_to(cache_dir().resolve())
