import pytest

on_both_databases = pytest.mark.parametrize("archive", ["sqlite", "postgresql"], indirect=True)
