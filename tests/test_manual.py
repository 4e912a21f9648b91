"""Each page's commands and Python run in order, on tiny footage and with two training steps.

What needs a GPU, a cluster, a camera, a download or minutes is parsed by the real command line,
or compiled and its imports run.
"""

import ast
import os
import re
from collections import defaultdict
from pathlib import Path

import pytest
import typer
import yaml
from pages import PAGES, ROOT, anchors, blocks, prose
from props import Props
from walkways import command

import oddframe
from oddframe.cli.main import app
from oddframe.learning import features, training
from oddframe.learning.base import Allowance
from oddframe.learning.schedule import Schedule
from oddframe.live.config import Config, read_config
from oddframe.model.preset import built_in_presets, read_preset
from oddframe.research.datasets.kinds import KINDS

CLI = typer.main.get_command(app)
OUT_OF_REACH = re.compile(
    r"://|webcam:|/dev/|duration|\$"  # An example's address or camera must never be opened.
    r"|cuda|\bray\b|detr|mask-rcnn|pretrained|-paper\b|--ablations|--study|--seeds|--boxes"
)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def props(tmp_path_factory):
    return Props(tmp_path_factory.mktemp("props"))


@pytest.fixture(autouse=True)
def _in_an_empty_folder_with_brief_training(tmp_path, monkeypatch):
    def brief(task, settings, _, *rest):
        return Schedule(task, settings, Allowance(2), *rest)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(training, "Schedule", brief)
    monkeypatch.setattr(features, "WEATHERED", 4)


def here(word):
    """Pages name folders such as /media/frigate, and a test must never touch the real ones."""
    if word.startswith("examples/"):
        return str(ROOT / word)
    return re.sub(r"^(--[\w-]+=)?(?:[~/\\]|[A-Z]:|\.\.(?=/))+", r"\1", word)


def options_of(name):
    described = CLI.commands[name] if name else CLI
    return {"--help"} | {option for each in described.params for option in each.opts}


def run_command(props, words):
    if words[0].startswith("-"):
        assert words[0] in options_of(None)
        return
    name, *arguments = map(here, words)
    if "--help" in arguments:
        assert name in CLI.commands
        return
    given = defaultdict(lambda: None, CLI.commands[name].make_context(name, [*arguments]).params)
    presets = given["preset"] or ()  # `benchmark` takes several
    presets = {presets} if isinstance(presets, str) else set(presets)
    own_presets = {preset for preset in presets if preset.endswith((".yaml", ".yml"))}
    assert presets - own_presets <= set(built_in_presets())
    assert given["kind"] in (None, *KINDS)
    if (
        name in ("demo", "serve")  # tests/demo and tests/live run them
        or given["kind"] not in (None, "ucsd")
        or OUT_OF_REACH.search(" ".join(words))
    ):
        return
    for preset in own_presets:
        Path(preset).write_text("predictors: [{kind: motion}]", encoding="utf-8")
    set_out(props, name, given)
    command(name, *arguments)


def set_out(props, name, given):
    for path in given["footage"] or ():
        props.footage(path, given, normal=name == "learn")
    if given["model"] and (name != "learn" or (given["extend"] and not given["start_from"])):
        props.saved_model(given["model"])
    if given["start_from"]:
        props.saved_model(given["start_from"])
    if name == "mark":  # It finds the model by the scan.
        props.saved_model("marked")
        props.scan(given["scan"], "marked")
    if name == "search":
        props.dated_scan(given["scan"])
    if given["scan"]:
        props.scan(given["scan"], given["model"])
    if given["labels"]:
        props.labels(given["labels"], given["scan"])
    for area in given["ignore"] or ():
        if "," not in area:
            props.mask(area)
    if given["zones"]:
        Path(given["zones"]).write_text("zones: {yard: [0, 0, 1, 1]}", encoding="utf-8")
    if given["data"]:
        props.ucsd(given["data"])
    for scores in given["scores"] or ():
        props.scores(scores)


def run_python(props, text, names):
    tree = ast.parse(text)
    if OUT_OF_REACH.search(text):
        tree.body = [s for s in tree.body if isinstance(s, ast.Import | ast.ImportFrom)]
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            node.value = here(node.value)
    for statement in tree.body:
        for call in ast.walk(statement):
            if isinstance(call, ast.Call) and call.args:
                set_out_for(props, call)
        exec(compile(ast.Module([statement], []), "the page", "exec"), names)


def set_out_for(props, call):
    called = ast.unparse(call.func).rpartition(".")[2]
    options = {k.arg: k.value.value for k in call.keywords if isinstance(k.value, ast.Constant)}
    for path in (node.value for node in ast.walk(call.args[0]) if isinstance(node, ast.Constant)):
        if called in ("learn", "scan", "find", "find_clips", "frames", "VideoCapture"):
            props.footage(path, options, normal=called == "learn")
        elif called == "load":
            props.saved_model(path)
        elif called == "load_cameras":
            props.saved_model(Path(path, "drive"))
        elif called == "read_scan":
            props.scan(path)


@pytest.mark.parametrize("source", ["rtsp://127.0.0.1:1/sub", "s3://bucket/a", "webcam:0", "$URL"])
def test_an_example_with_an_address_is_never_run(source, monkeypatch):
    monkeypatch.setitem(globals(), "command", lambda *_: pytest.fail("It was run."))
    run_command(None, ["learn", source, "--model", "drive"])
    run_python(None, f"learn({source!r})", {})


@pytest.mark.examples
@each_page
def test_the_commands_and_examples_run(page, props):
    # What an example may take from the text around it.
    names = {"oddframe": oddframe, "model": props.model}
    names["camera"] = [(picture, n / 10) for n, picture in enumerate(props.pictures[:20])]
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text("utf-8"), re.MULTILINE)
    for block in blocks(page):
        if block.language == "python":
            run_python(props, block.text, names)
        for program, *words in block.commands():
            print("$", program, *words)
            if Path(program).name == "oddframe":
                run_command(props, words)
            elif program == "make":
                assert {word for word in words if "=" not in word} <= set(targets)


@each_page
def test_commands_and_files_that_the_text_mentions_exist(page):
    for name, rest in re.findall(r"`(?:oddframe )?([a-z]+) ([^`]*--[^`]*)`", prose(page)):
        if name in CLI.commands:
            assert set(re.findall(r"(?<![\w-])--[a-z-]+", rest)) <= options_of(name), name
    assert set(re.findall(r"`oddframe ([a-z]+)[ `]", prose(page))) <= set(CLI.commands)
    text = page.read_text("utf-8")
    tops = "|".join(["benchmarks", "deploy", "examples", "tests"])
    named = re.findall(rf"(?<![\w/])(?:{tops})/[\w/.-]+\.(?:py|yaml|service)\b", text)
    assert [name for name in named if not (ROOT / name).exists()] == []
    packages = "|".join(p.name for p in (ROOT / "src/oddframe").iterdir() if p.is_dir())
    modules = re.findall(rf"`((?:{packages})/[\w/]+\.py)`", text)
    assert [name for name in modules if not (ROOT / "src/oddframe" / name).exists()] == []


@each_page
def test_configs_and_presets_can_be_read(page, props):
    for text in (block.text for block in blocks(page) if block.language == "yaml"):
        document = yaml.compose(text)
        keys = {k.value for k, _ in document.value} if document.id == "mapping" else set()
        if "predictors" in keys:
            Path("mine.yaml").write_text(text, "utf-8")
            assert read_preset("mine.yaml").predictors
        elif keys & set(Config.model_fields):
            text += "" if "cameras" in keys else "cameras: {drive: 'rtsp://camera.local/sub'}\n"
            for source in re.findall(r"source: ([\w./-]+\.\w+)\s", text):
                props.footage(here(source), {})
                text = text.replace(source, here(source))
            Path("cameras.yaml").write_text(text, "utf-8")
            secrets = dict.fromkeys(re.findall(r"\$\{(\w+)\}", text), "secret")
            assert read_config(Path("cameras.yaml"), secrets).cameras


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = Path(os.path.normpath(page.parent / path)) if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@each_page
def test_nothing_is_installed_by_a_name_that_no_index_has(page):
    bare = r"""(?:pipx?|tool) install (?:[^\n`]* )?['"]?oddframe(?![\w/.-]|(?:\[[\w,]+\])? @).*"""
    assert re.findall(bare, page.read_text("utf-8")) == []
