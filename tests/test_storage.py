import csv

import numpy as np
import pytest

from active_vision import InputError
from active_vision.storage import atomic_write, load_archive, save_archive
from active_vision.tables import write_csv


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "file").write_bytes(b"old")
    with pytest.raises(OSError, match="full"), atomic_write(tmp_path / "file") as file:
        file.write(b"new")
        raise OSError(28, "full")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_archives_refuse_another_kind_a_later_format_and_damage(tmp_path):
    path = tmp_path / "model"
    save_archive(path, "gallery", 2, {"name": "тест"}, {"x": np.arange(3)})
    header, arrays = load_archive(path, "gallery", 2)
    assert (header, arrays["x"].tolist()) == ({"name": "тест"}, [0, 1, 2])
    with pytest.raises(InputError, match="holds a saved gallery"):
        load_archive(path, "eigenspace", 2)
    with pytest.raises(InputError, match="Upgrade"):
        load_archive(path, "gallery", 1)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match="damaged"):
        load_archive(path, "gallery", 2)


def test_text_cannot_become_a_formula_and_numbers_stay_numbers(tmp_path):
    write_csv(tmp_path / "t.csv", [{"a": "=1+1", "b": " @x", "c": -1.5, "d": "a,b"}])
    rows = list(csv.reader((tmp_path / "t.csv").read_text().splitlines()))
    assert rows[1] == ["'=1+1", "' @x", "-1.5", "a,b"]


def test_a_table_has_a_column_for_every_key(tmp_path):
    write_csv(tmp_path / "a.csv", [{"a": 1}, {"a": 2, "b": 3}])
    assert (tmp_path / "a.csv").read_text().split() == ["a,b", "1,", "2,3"]
