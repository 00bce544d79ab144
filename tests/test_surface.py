from crowdfuse_stream import config
from tests import surface


def test_no_public_name_is_gone_and_a_new_one_is_listed():
    now = surface.current()
    assert surface.lost(now) == [], "programs depend on these; keep the old name beside a new one"
    assert now == surface.listed(), "if it is meant to be public, run python -m tests.surface"


def test_the_list_covers_every_section_of_the_config():
    assert set(surface.SECTIONS) == set(config.SECTIONS)
