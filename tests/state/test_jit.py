import os
import subprocess
import sys

import pytest

KERNEL = """
from numba.core import event
from crowdfuse.jit import kernel

@kernel
def double(number):
    return 2 * number

with event.install_recorder("numba:compile") as compiles:
    print(double(21), "compiled" if compiles.buffer else "loaded")
"""


@pytest.mark.parametrize(("home", "second_start"), [("home", "loaded"), ("kernel.py", "compiled")])
def test_a_kernel_works_where_its_folder_cannot_be_written(tmp_path, home, second_start):
    (tmp_path / "kernel.py").write_text(KERNEL)
    (tmp_path / "__pycache__").touch()  # a file in its place stops even root
    cache = str(tmp_path / home)
    environment = os.environ | {"HOME": cache, "XDG_CACHE_HOME": cache, "NUMBA_CACHE_DIR": ""}
    said = [
        subprocess.check_output([sys.executable, tmp_path / "kernel.py"], env=environment).split()
        for _ in range(2)
    ]
    assert said == [[b"42", b"compiled"], [b"42", second_start.encode()]]


def test_a_cache_that_names_a_type_which_is_gone_is_compiled_again(tmp_path):
    for name in ("Old", "New"):
        (tmp_path / "shapes.py").write_text(
            f"from collections import namedtuple\n{name} = Pair = namedtuple({name!r}, 'a')"
        )
        source = KERNEL.replace("2 * number", "2 * number.a").replace("(21)", "(Pair(21))")
        (tmp_path / "kernel.py").write_text(f"from shapes import Pair\n{source}")
        said = subprocess.check_output([sys.executable, "-B", tmp_path / "kernel.py"])
        assert said.split() == [b"42", b"compiled"]
