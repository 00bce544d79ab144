"""Checks of the blocks that are data, and of the commands that cannot run in a test."""

import json
import subprocess

from jsonschema import Draft202012Validator

from crowdfuse_stream.config import load_config
from crowdfuse_stream.web.schemas import all_schemas
from tests.deploy.containers import compose_command
from tests.manual.pages import ROOT
from tests.stream.metrics.programs import promtool
from tests.stream.web.serving import DOCUMENT
from tests.surface import SECTIONS


def check_toml(block, folder):
    path = folder / (block.title or ".example.toml")
    path.write_text(block.body, encoding="utf-8")
    config = load_config(path, {})
    config.check()
    for name, shape in SECTIONS.items():
        config.section(name, shape)


def check_json(block):
    """`json in` holds input records; any other word names an output record or a body."""
    schemas = all_schemas()
    for record in map(json.loads, block.body.splitlines()):
        name = record.get("kind", "response") if block.schema == "in" else block.schema
        body = {"$ref": f"#/components/schemas/{name}", "components": DOCUMENT["components"]}
        Draft202012Validator(schemas.get(name, body)).validate(record)


def check_promql(block, folder):
    rules = [{"record": "example", "expr": line} for line in block.body.splitlines()]
    groups = [{"name": str(number), "rules": [rule]} for number, rule in enumerate(rules)]
    (folder / ".rules.yml").write_text(json.dumps({"groups": groups}))
    promtool("check", "rules", "--lint=none", folder / ".rules.yml")


def check_make(arguments):
    _succeeds(["make", "--dry-run", *arguments])


def check_compose(arguments):
    _succeeds([*compose_command(), "config", "--quiet"])
    _succeeds([*compose_command(), *arguments, "--help"])  # which still refuses a wrong flag


def _succeeds(command):
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
