"""The examples, and the Python in the manual, run as they stand."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SCRIPTS = {each.name: each.read_text() for each in ROOT.glob("examples/python/*.py")} | {
    f"{page.stem}_{number}.py": block
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    for number, block in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.S))
}


@pytest.mark.parametrize("name", sorted(SCRIPTS))
def test_it_runs(name, request, tmp_path):
    script = tmp_path / name
    script.write_text(SCRIPTS[name])
    compile(SCRIPTS[name], name, "exec")
    for package, fixture in [("cupy", "cupy"), ("torch", "torch"), ("pyopencl", "opencl")]:
        if f"import {package}" in SCRIPTS[name]:
            request.getfixturevalue(fixture)
    # Each one asserts its own results.
    assert "assert" in SCRIPTS[name] and runpy.run_path(str(script), run_name="__main__")
